import { messageOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { MINUTE, SECOND } from "../../base/units.js";
import { loadSpanSecrets } from "../../config/secrets.js";
import type { Settings } from "../../config/settings.js";
import type { Store } from "../../store/store.js";
import { TraceStore } from "../../store/traces.js";
import { Aggregator } from "../../traces/aggregator.js";
import type { NamedService } from "../../traces/mapping.js";
import type { Receiver, StartReceiver } from "../../traces/receiver.js";
import type { Span } from "../../traces/span.js";
import { Health } from "../health.js";
import { readApplications } from "./applications.js";

export type IngestOptions = {
  settings: Settings;
  store: Store;
  log: Log;
  health?: Health;
  /** Asked now and then, to warn of names that fit no service. */
  services: () => Promise<readonly NamedService[]>;
  /** `startSpanServer`, which lives in a layer that this one cannot import. Without it, no port is opened. */
  serve?: StartReceiver;
};

/** `port` is undefined when nothing listens. */
export type Ingest = { port: number | undefined; take: (spans: readonly Span[]) => void; close: () => Promise<void> };

async function listen(
  { settings, log, serve }: IngestOptions,
  aggregator: Aggregator,
  health: Health,
): Promise<Receiver | undefined> {
  const { receive, port, tls, maxPerSecond } = settings.spans;
  if (!receive || !serve) return undefined;
  try {
    const secrets = loadSpanSecrets(settings.secretsDir, tls);
    if (!secrets) {
      log.info({ secretsDir: settings.secretsDir }, "no span token, so no spans are received: run `swarmopt init`");
      return undefined;
    }
    const host = settings.daemon.listen;
    return await serve({
      secrets,
      host,
      port,
      tls,
      maxPerSecond,
      log,
      canStore: () => !health.faultOf("spans") && !health.faultOf("database"),
      onSpans: (spans) => aggregator.add(spans, Date.now()),
    });
  } catch (error) {
    log.error({ reason: messageOf(error) }, "no spans are received");
    return undefined;
  }
}

/** Warns of lost accuracy and of unmapped names, each when it changes. */
function reviewer({ settings, store, log, services }: IngestOptions, aggregator: Aggregator): () => Promise<void> {
  const warned = new Set<string>();
  const mostWarnings = 1000;
  return async () => {
    const { losses } = aggregator;
    if (losses.closedEarly + losses.overflowingNames > 0)
      log.warn({ ...losses }, "too many spans or names to follow every trace: sample fewer, or lower spans.wait");
    losses.closedEarly = losses.overflowingNames = 0;

    const range = { from: Date.now() - 2 * MINUTE, to: Date.now() };
    if (new TraceStore(store.database).earliest() === undefined || warned.size >= mostWarnings) return;
    const { unmapped } = readApplications({ store, settings, services: await services() }, range);
    const names = unmapped.map(({ name }) => name).filter((name) => !warned.has(name));
    for (const name of names) warned.add(name);
    if (names.length > 0)
      log.warn({ names: names.slice(0, 20) }, "some names in spans fit no one service: see `swarmopt traces`");
  };
}

/** Receives spans, and stores their counts every second. It never throws: rebalancing does not depend on it. */
export async function startIngest(options: IngestOptions): Promise<Ingest> {
  const { settings, store, log, health = new Health() } = options;
  const traces = new TraceStore(store.database);
  const aggregator = new Aggregator(settings.spans);
  const receiver = await listen(options, aggregator, health);

  // Counts that could not be stored stay in the aggregator. No spans are taken meanwhile, so they do not pile up.
  const save = (all: boolean): void => {
    const tallies = aggregator.drain(Date.now(), all);
    if (tallies.size === 0) return;
    try {
      health.track("spans", () => traces.addSeconds(tallies));
    } catch (error) {
      aggregator.putBack(tallies);
      throw error;
    }
  };

  let complainedAt = -Infinity;
  const survive = async (work: () => unknown): Promise<void> => {
    try {
      await work();
    } catch (error) {
      if (Date.now() - complainedAt < MINUTE) return;
      complainedAt = Date.now();
      log.error({ reason: messageOf(error) }, "keeping spans failed");
    }
  };
  const every = (period: number, work: () => unknown): NodeJS.Timeout => setInterval(() => void survive(work), period);
  const timers = [every(SECOND, () => save(false)), every(2 * MINUTE, reviewer(options, aggregator))];
  return {
    port: receiver?.port,
    take: (spans) => aggregator.add(spans, Date.now()),
    async close() {
      timers.forEach(clearInterval);
      await receiver?.close();
      await survive(() => save(true));
    },
  };
}
