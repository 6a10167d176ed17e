import { nameList, percent } from "../base/text.js";
import { formatBytes } from "../base/units.js";
import type { Contended, OwnLimit, Symptom, User } from "./slowdown.js";

/** A slowdown in whole sentences: who, by whom, where and by how much. */

const short = (value: number): string => String(Number(value.toPrecision(2)));
const cores = (count: number): string => `${short(count)} ${short(count) === "1" ? "core" : "cores"}`;

export const RESOURCE_WORDS: Record<Contended, string> = { cpu: "CPU", disk: "disk", memory: "memory" };

const listed = (names: readonly string[]): string =>
  names.length === 2 ? `${names[0]} and ${names[1]}` : nameList(names);

function useText(resource: Contended, { use, share }: Omit<User, "service">): string {
  if (resource === "cpu") return `uses ${cores(use)}, ${percent(share)} of the CPU in use`;
  if (resource === "memory") return `holds ${formatBytes(use)}, ${percent(share)} of the memory in use`;
  return `reads and writes ${formatBytes(use)}/s, ${percent(share)} of that disk's load`;
}

function waitText({ resource, waiting, factor, readBack, disk }: Symptom): string {
  const time = waiting === undefined ? "" : ` ${percent(waiting)} of the time`;
  if (readBack !== undefined) return `it must read back ${formatBytes(readBack)}/s of evicted memory`;
  if (resource === "memory") return `it waits for evicted memory to be read back${time}`;
  if (resource === "cpu")
    return `it waits for CPU${time}${factor === undefined ? "" : `, so its work takes ${short(factor)} times as long`}`;
  return disk
    ? `it waits for the disk ${disk.name}${time}, and a request there takes ${short(disk.latency)} ms`
    : `it waits for its disk${time}`;
}

function limitText({ kind, value }: OwnLimit): string {
  const amount = Number(value);
  const direction = kind.startsWith("read") ? "reading" : "writing";
  if (kind === "cpu") return value === undefined ? "CPU limit" : `CPU limit of ${cores(amount)}`;
  if (kind === "cpuset") return `cpuset, ${value}`;
  if (kind === "cpu-weight") return `CPU weight of ${value}`;
  if (kind === "memory") return `memory limit of ${formatBytes(amount)}`;
  return `limit on ${direction}, ${kind.endsWith("bps") ? `${formatBytes(amount)}/s` : `${amount} requests a second`}`;
}

function ownLimitText(symptom: Symptom): string {
  const { limit, waiting, readBack } = symptom;
  const lead = `is held back by its own ${limitText(limit!)}`;
  if (limit!.kind === "cpu")
    return `${lead}: it is stopped early in ${percent(waiting!)} of the periods in which it runs.`;
  return (waiting ?? readBack) === undefined ? `${lead}.` : `${lead}: ${waitText(symptom)}.`;
}

function predicate(symptom: Symptom): string {
  const { resource, cause, by, largest = [], load, protects = [], minor } = symptom;
  const [word, wait] = [RESOURCE_WORDS[resource], waitText(symptom)];
  const batch = minor ? " It looks like batch work, so nobody is warned." : "";
  const names = (users: readonly User[]): string => listed(users.map(({ service }) => service));
  switch (cause) {
    case "neighbour": {
      const uses = by.map((user) => `${user.service} ${useText(resource, user)}.`).join(" ");
      const held = symptom.despiteHold ? ` swarmopt already holds ${names(by)} back, and this much remains.` : "";
      return `is slowed by ${names(by)}: ${wait}. ${uses}${held}${batch}`;
    }
    case "outside":
      return `is slowed by load outside Swarm's tasks: ${wait}. That load ${useText(resource, load!)}.${batch}`;
    case "crowd": {
      const users = largest.length > 0 ? `, though most goes to ${names(largest)}` : "";
      return `is short of ${resource === "disk" ? "disk time" : word}: ${wait}. No other service stands out${users}.${batch}`;
    }
    case "own-load":
      return `waits behind its own load: ${wait}. It ${useText(resource, load!)}. No neighbour is to blame.`;
    case "own-limit":
      return `${ownLimitText(symptom)} No neighbour is to blame.`;
    case "held-back":
      return `is held back by swarmopt${protects.length > 0 ? `, to protect ${listed(protects)}` : ""}: ${wait}.`;
  }
}

export const describe = (symptom: Symptom): string => `${symptom.service} on ${symptom.node} ${predicate(symptom)}`;
