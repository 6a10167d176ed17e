import { LRUCache } from "lru-cache";
import { DAY, MINUTE, parseDuration } from "../../base/units.js";
import type { Evidence } from "../../capacity/report.js";
import type { Observation } from "../../control/observing/observer.js";
import { schedulerFacts } from "../../control/scheduler-facts.js";
import { eventsOf, readTimeline } from "../../control/timeline.js";
import type { LoadView } from "../../dashboard/api.js";
import { cached, later, onceFor, orRecent } from "./cache.js";
import { limitsOf } from "./limits.js";
import { loadOf, type StoredLoad, storedLoadOf } from "./load.js";
import { type Look, lookOf } from "./look.js";
import { overviewOf } from "./overview.js";
import { SlowRunner } from "./slow-runner.js";
import type { Source } from "./source.js";

export const TIMELINE_SPAN = 7 * DAY;
const MOST_CHARTS = 32;

const evidenceOf = (look: Look): Evidence => ({ snapshot: look.snapshot, facts: schedulerFacts(look), now: look.now });

/** What the routes share, each worked out no more often than is of use. */
export class Answers {
  private readonly runner: SlowRunner;
  private readonly nodeCharts = new LRUCache<string, () => Promise<LoadView>>({ max: MOST_CHARTS });
  private readonly serviceCharts = new LRUCache<string, () => Promise<StoredLoad>>({ max: MOST_CHARTS });

  constructor(readonly source: Source) {
    this.runner = new SlowRunner(source.settings.dataDir);
  }

  readonly observation = cached(() => this.source.observer.observe(this.source.settings));
  readonly limits = onceFor((observation: Observation) => limitsOf(this.source, observation));
  private readonly lookAt = onceFor(async (observation: Observation) =>
    lookOf(this.source, observation, await this.limits(observation)),
  );
  readonly look = orRecent(async () => this.lookAt(await this.observation()));
  readonly overview = onceFor((look: Look) => overviewOf(this.source, look));

  /** The timeline, and its lines. It needs no Docker. */
  readonly timeline = cached(() => {
    const timeline = readTimeline(this.source.store, { from: Date.now() - TIMELINE_SPAN });
    return { timeline, events: eventsOf(timeline) };
  });

  readonly sizes = later(2 * MINUTE, ({ state }: Look) => this.runner.run("sizes", state));
  readonly outlook = later(MINUTE, (look: Look) => this.runner.run("outlook", evidenceOf(look)));
  readonly spare = later(2 * MINUTE, (look: Look) =>
    this.runner.run("spare", { ...evidenceOf(look), plan: this.source.settings.plan }),
  );

  /** Without Docker, nodes go by their ids. */
  private hostnames(): Promise<Map<string, string>> {
    return this.look().then(
      ({ snapshot }) => new Map(snapshot.nodes.map((node) => [node.id, node.hostname])),
      () => new Map(),
    );
  }

  /** `only` is the id of one node. */
  nodeLoad(range: string, only?: string): Promise<LoadView> {
    const key = `${range} ${only ?? ""}`;
    const chart =
      this.nodeCharts.get(key) ??
      cached(async () => loadOf(this.source, await this.hostnames(), parseDuration(range)!, only));
    this.nodeCharts.set(key, chart);
    return chart();
  }

  serviceLoad(service: string, range: string): Promise<StoredLoad> {
    const key = `${range} ${service}`;
    const chart =
      this.serviceCharts.get(key) ?? cached(() => storedLoadOf(this.source, service, parseDuration(range)!));
    this.serviceCharts.set(key, chart);
    return chart();
  }

  close(): void {
    this.runner.close();
  }
}
