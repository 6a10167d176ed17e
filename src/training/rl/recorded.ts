import { percentile } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import { SECOND } from "../../base/units.js";
import type { Load, Snapshot } from "../../cluster/snapshot.js";
import { parseSnapshot } from "../../cluster/snapshot-file.js";
import type { LoadHistory, LoadSeries, ReplicaHistory } from "../../store/load-history.js";
import type { Scenario } from "./scenario.js";

/** How plans summarise load: a percentile over a window of so many milliseconds. */
export type LoadSummary = { window: number; percentile: number };

const HELD_OUT_SHARE = 0.25;
const LEAST_MOMENTS = 6;
const [LEAST_PARTS, MOST_PARTS] = [3, 24];
/** A larger swarm is practised on a part at a time, which keeps the cost of training level. */
const MOST_NODES = 24;

/** A swarm's stored load as scenarios. A moment is a step with a whole window before it and a whole one from it on. */
export class RecordedLoad {
  readonly practice: number[];
  /** From the last quarter of the history. No step of their windows is in a window of practice. */
  readonly heldOut: number[];
  private readonly parts: number;

  constructor(
    private readonly history: LoadHistory,
    private readonly summary: LoadSummary,
  ) {
    const steps = history.times.length;
    const split = Math.floor(steps * (1 - HELD_OUT_SHARE));
    const parts = Math.round(summary.window / (history.stepSeconds * SECOND));
    this.parts = Math.min(MOST_PARTS, Math.max(LEAST_PARTS, parts));
    this.practice = this.momentsBetween(0, split);
    this.heldOut = this.momentsBetween(split, steps);
  }

  get isEnough(): boolean {
    return Math.min(this.practice.length, this.heldOut.length) >= LEAST_MOMENTS;
  }

  /** The milliseconds of unbroken history that are enough. */
  get needed(): number {
    return ((2 * this.parts + LEAST_MOMENTS) / HELD_OUT_SHARE) * this.history.stepSeconds * SECOND;
  }

  /** The swarm at a moment. A swarm in balance teaches little, so half the time a node has just come back empty. */
  scenario(moment: number, random: Random): Scenario {
    const { nodes, replicas } = this.history;
    const chosen = random.shuffle(this.reportingNodes(moment - 1)).slice(0, MOST_NODES);
    const [emptied, others] = [random.next() < 0.5 ? chosen[0] : undefined, chosen.slice(1)];
    const present = replicas.filter((replica) => chosen.includes(replica.nodes[moment - 1]!));
    const hosts = present.map(({ nodes: places, slot }) =>
      places[moment - 1] === emptied && slot !== 0 ? random.pick(others) : places[moment - 1]!,
    );
    const modes = new Map(present.map(({ service, slot }) => [service, slot === 0 ? "global" : "replicated"]));
    const frame = parseSnapshot({
      version: 1,
      nodes: chosen.map((node) => ({ id: nodes[node]!.id, cpu: nodes[node]!.cpu, memory: nodes[node]!.memory })),
      services: [...modes].map(([name, mode]) => ({ name, mode, updateOrder: "start-first" })),
      tasks: [],
    });
    const during = (first: number): Snapshot => ({
      ...frame,
      nodes: frame.nodes.map((node, index) => ({
        ...node,
        outside: this.summarise(this.window(nodes[chosen[index]!]!.outside, first)),
      })),
      tasks: present.map((replica, index) => {
        const history = this.replicaWindow(replica, first);
        const place = { id: `t${index}`, service: replica.service, node: nodes[hosts[index]!]!.id };
        return { ...place, ...this.summarise(history), data: "measured", history };
      }),
    });
    return { seen: during(moment - this.parts), outcome: during(moment) };
  }

  private momentsBetween(first: number, end: number): number[] {
    const { times, stepSeconds, replicas } = this.history;
    const { parts } = this;
    const moments: number[] = [];
    for (let moment = first + parts; moment + parts <= end; moment++) {
      const unbroken = times[moment + parts - 1]! - times[moment - parts]! < 2 * parts * stepSeconds * SECOND;
      const hasWork = replicas.some(({ slot, nodes }) => slot !== 0 && nodes[moment - 1]! >= 0);
      if (unbroken && hasWork && this.reportingNodes(moment - 1).length > 1) moments.push(moment);
    }
    return moments;
  }

  private reportingNodes(step: number): number[] {
    const { nodes, replicas } = this.history;
    const hosts = new Set(replicas.map((replica) => replica.nodes[step]!));
    return [...nodes.keys()].filter((node) => hosts.has(node) || nodes[node]!.outside.memory[step]! > 0);
  }

  private window({ cpu, memory }: LoadSeries, first: number): Load[] {
    return Array.from({ length: this.parts }, (_, part) => ({
      cpu: cpu[first + part]!,
      memory: memory[first + part]!,
    }));
  }

  private replicaWindow(replica: ReplicaHistory, first: number): Load[] {
    return this.window(replica, first).filter((_, part) => replica.nodes[first + part]! >= 0);
  }

  private summarise(loads: readonly Load[]): Load {
    const [cores, bytes] = [loads.map(({ cpu }) => cpu), loads.map(({ memory }) => memory)];
    return { cpu: percentile(cores, this.summary.percentile), memory: percentile(bytes, this.summary.percentile) };
  }
}
