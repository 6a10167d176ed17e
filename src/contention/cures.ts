import { indexBy, sum } from "../base/collections.js";
import { shellWord } from "../base/text.js";
import { type Limits, limitRequestOf } from "../cluster/limits.js";
import type { Snapshot } from "../cluster/snapshot.js";
import { partingFinder } from "./parting.js";
import type { Cure, NodeWaits, Slowdown, Symptom, WaitTask } from "./slowdown.js";
import { describe } from "./words.js";

/** The commands that would end a slowdown. */

/** `move` is one that the gate allows, if there is any. */
type Case = {
  symptom: Symptom;
  node: NodeWaits;
  move: Cure[];
  requestOf(service: string): { auto: boolean; fixed: Limits };
};

const MIB = 1024 ** 2;
const LOW_WEIGHT = 10;
/** A fixed disk rate leaves an aggressor this share of what it takes now. */
const RATE_LEFT = 1 / 3;
/** The gate is asked about this many slowdowns, the worst first. */
const MOST_MOVES = 50;

const mebibytes = (bytes: number): number => Math.max(1, Math.round(bytes / MIB));
const set = (service: string, assignment: string): string => `swarmopt set ${shellWord(service)} ${assignment}`;

function tasksOf({ samples }: NodeWaits, service: string): WaitTask[] {
  const lists = samples.map(({ tasks }) => tasks.filter((task) => task.service === service));
  return lists.findLast((list) => list.length > 0) ?? [];
}

function fixedRate({ symptom, node }: Case): Cure {
  const { service, use } = symptom.by[0]!;
  const tasks = tasksOf(node, service);
  const rate = `${mebibytes((RATE_LEFT * use) / tasks.length)}MB/s`;
  const [read, written] = [sum(tasks.map((task) => task.diskRead)), sum(tasks.map((task) => task.diskWrite))];
  // Both are limited unless one of them is nearly all of its load.
  const directions = [written < 0.8 * use && "read", read < 0.8 * use && "write"].filter((each) => each !== false);
  const keys = directions.length > 0 ? directions : ["read", "write"];
  const caveat = node.source === "cgroup-v1" && keys.includes("write") ? ", but for buffered writes" : "";
  return {
    command: set(service, keys.map((direction) => `io.${direction}-bps=${rate}`).join(" ")),
    effect: `holds each task of ${service} to ${rate} at all times${caveat}`,
  };
}

function againstNeighbour(which: Case): Cure[] {
  const { symptom, node, move } = which;
  const { service, resource } = symptom;
  const aggressor = symptom.by[0]!.service;
  if (resource === "memory") {
    const wanted = `${mebibytes(2 * Math.max(...tasksOf(node, service).map(({ memory }) => memory)))}MiB`;
    const protect = {
      command: set(service, `memory-soft=${wanted}`),
      effect: `has the kernel take memory from others first, while ${service} has less than that`,
    };
    const size = {
      command: `swarmopt size ${shellWord(aggressor)}`,
      effect: "advises a reservation and a limit for it",
    };
    return [...move, ...(node.source === "cgroup-v2" ? [protect] : []), size];
  }
  const weight = Math.min(LOW_WEIGHT, Math.ceil((which.requestOf(aggressor).fixed.cpuWeight ?? Infinity) / 2));
  const fixed =
    resource === "disk"
      ? fixedRate(which)
      : {
          command: set(aggressor, `cpu-weight=${weight}`),
          effect: `makes ${aggressor} give way whenever CPU is short`,
        };
  const effect = `holds back whoever slows ${service}, only while it does, and restarts nothing`;
  const auto = which.requestOf(service).auto ? [] : [{ command: set(service, "limits=auto"), effect }];
  // What cgroup v1 does not count, as buffered writes, it cannot limit.
  const isBeyondLimits =
    resource === "disk" &&
    tasksOf(node, aggressor).some(({ disks = [] }) => disks.some(({ operations }) => operations === undefined)) &&
    node.source === "cgroup-v1";
  return isBeyondLimits || auto.length === 0 ? [...move, ...auto, fixed] : [...auto, fixed, ...move];
}

function againstOwnLimit(which: Case): Cure[] {
  const { service, limit } = which.symptom;
  const { kind, value } = limit!;
  const name = shellWord(service);
  const size = { command: `swarmopt size ${name}`, effect: "advises limits from what it has used" };
  const doubled = (flag: string, amount: string): Cure => ({
    command: `docker service update --limit-${flag} ${amount} ${name}`,
    effect: "raises the limit, and restarts its tasks",
  });
  if (kind === "cpu" && value !== undefined)
    return [doubled("cpu", String(Number(Math.min(2 * Number(value), which.node.host.cpu).toFixed(3)))), size];
  if (kind === "memory") return [doubled("memory", `${mebibytes(2 * Number(value))}M`), size];
  if (kind === "cpu") return [size];
  const { fixed } = which.requestOf(service);
  const keys = {
    cpuset: fixed.cpuset && "cpuset",
    "cpu-weight": "cpu-weight",
    "read-bps": fixed.readBps && "io.read-bps",
    "write-bps": fixed.writeBps && "io.write-bps",
  } as Record<string, string | 0 | undefined>;
  const key = keys[kind];
  if (key) return [{ command: set(service, `${key}=none`), effect: "lifts the limit, and restarts nothing" }];
  const effect = "starts its tasks afresh, without the limit that was put on the container by other means";
  return [{ command: `docker service update --force ${name}`, effect }];
}

function curesOf(which: Case): Cure[] {
  const { symptom, move } = which;
  const { cause, resource, node } = symptom;
  const top = { command: `swarmopt top tasks --filter ${shellWord(node)}`, effect: "shows what each task there uses" };
  const holds = { command: "swarmopt limits", effect: "shows what is held back, and for whom" };
  switch (cause) {
    case "neighbour":
      // No weight is lower than the idle class, but a fixed disk rate can be lower than the loop's floor.
      return symptom.despiteHold && resource === "cpu" ? [...move, holds] : againstNeighbour(which);
    case "own-limit":
      return againstOwnLimit(which);
    case "outside": {
      const command = { cpu: "top", disk: "iotop --only", memory: "top -o %MEM" }[resource];
      return [...move, { command, effect: `shows which process it is, if run on ${node}` }];
    }
    case "crowd":
      return [...move, { command: "swarmopt plan", effect: "looks for moves that even the load out" }, top];
    case "own-load":
      return [{ command: `swarmopt size ${shellWord(symptom.service)}`, effect: "shows how much it needs" }];
    case "held-back":
      return [holds, ...move];
  }
}

/** Without `mayMove`, as while swarmopt is paused, no move is offered. */
export function withCures(
  symptoms: readonly Symptom[],
  nodes: readonly NodeWaits[],
  snapshot: Snapshot,
  mayMove: boolean,
): Slowdown[] {
  const services = indexBy(snapshot.services, ({ name }) => name);
  const nodesById = indexBy(nodes, ({ nodeId }) => nodeId);
  const requestOf: Case["requestOf"] = (name) => limitRequestOf(services.get(name) ?? { labels: {} });
  let part: ReturnType<typeof partingFinder> | undefined;
  return symptoms.map((symptom, index) => {
    const isMovable = mayMove && index < MOST_MOVES && !symptom.cause.startsWith("own-");
    const move = isMovable ? (part ??= partingFinder(snapshot, symptoms))(symptom) : undefined;
    const cures = curesOf({ symptom, node: nodesById.get(symptom.nodeId)!, move: move ? [move] : [], requestOf });
    return { ...symptom, message: describe(symptom), cures };
  });
}
