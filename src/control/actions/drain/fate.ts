import { nameList } from "../../../base/text.js";
import { bindsSwarm } from "../../../cluster/blocker.js";
import { targetRefusals } from "../../../cluster/gate.js";
import { imageVerdict } from "../../../cluster/likeness.js";
import type { Placement } from "../../../cluster/placement.js";
import type { Node, Service, Task } from "../../../cluster/snapshot.js";
import type { Whereabouts } from "./data.js";
import type { Comeback } from "./restarts.js";

/** What becomes of a service's tasks on a drained node: a word for programs, and the same for people. */
/** `mayNotReturn` marks a replica that Swarm may never replace. */
export type Fate = { outcome: "restarts" | "waits" | "stops" | "runs-on"; text: string; mayNotReturn?: true };

type Facts = { placement: Placement; node: Node; service: Service; comebacks: readonly Comeback[]; data?: Whereabouts };

/** `confirmed` says whether the service's mounted paths are known to be there. */
export type Refuge = { id: string; hostname: string; confirmed: boolean };

/** The other nodes on which Swarm could start a replica, once any tie is in place. */
export function refugesOf({ placement, node, service, data }: Facts): Refuge[] {
  const task: Task = { id: "", service: service.name, node: node.id, data: "estimated", cpu: 0, memory: 0 };
  return placement.snapshot.nodes.flatMap((other) => {
    if (other.id === node.id || other.state !== "ready" || other.availability !== "active") return [];
    if (data && !(data.shared && data.nodes.includes(other.id))) return [];
    if (imageVerdict(service, other.id) === "missing") return [];
    const refusals = targetRefusals(placement, placement, task, other);
    if (refusals.some(bindsSwarm)) return [];
    return { id: other.id, hostname: other.hostname, confirmed: refusals.every(({ code }) => code !== "path") };
  });
}

function replacementOf(facts: Facts): Fate {
  const { node, data } = facts;
  const found = refugesOf(facts);
  if (found.length === 0)
    return {
      outcome: "waits",
      text: data
        ? `waits for ${node.hostname}: DOWN until the node returns, and comes back on its data`
        : "DOWN until the node returns",
    };
  const text = data
    ? `stops, then starts on ${nameList(found.map(({ hostname }) => hostname))}, where its data is too`
    : found.some(({ confirmed }) => confirmed)
      ? "stops, then starts wherever Swarm finds room"
      : "stops, and is DOWN until the node returns unless another node has its mounted paths";
  return { outcome: "restarts", text };
}

const forGood = (text: string): Fate => ({ outcome: "stops", text, mayNotReturn: true });

export function fateOf(facts: Facts): Fate {
  const { service, comebacks } = facts;
  if (service.mode === "global-job")
    return {
      outcome: "runs-on",
      text: "runs on here; Swarm stops it, unfinished, if its task on another node ends first",
    };
  if (service.mode.endsWith("job")) return { outcome: "runs-on", text: "runs on here until it ends" };
  if (comebacks.includes("never"))
    return forGood("stops FOR GOOD: its restart condition is none, so Swarm never replaces it");
  const usual: Fate = service.mode === "global" ? { outcome: "stops", text: "stops here" } : replacementOf(facts);
  const limit = `its restart attempts (max_attempts ${service.restartMaxAttempts})`;
  const spent = comebacks.filter((comeback) => comeback === "used-up").length;
  if (spent === comebacks.length) return forGood(`stops FOR GOOD: it has used up ${limit}`);
  if (spent > 0) return forGood(`${spent} will stop FOR GOOD, having used up ${limit}; each other ${usual.text}`);
  if (comebacks.includes("unsure"))
    return forGood(
      `may stop FOR GOOD, if it has used up ${limit}; otherwise it ${usual.text.replace(/^DOWN/, "is DOWN")}`,
    );
  return usual;
}
