import { nameList } from "../../base/text.js";
import { formatDuration, MINUTE } from "../../base/units.js";
import type { Activity } from "../../cluster/activity.js";
import type { LiveNode, LiveTask } from "../../cluster/swarm.js";
import type { Event } from "../../store/events.js";
import { type Look, type Seen, type SeenNode, sometime } from "./seen.js";

/** Finds the nodes that came, went or changed their part. */

const AVAILABILITY: Record<string, [kind: string, words: string]> = {
  active: ["activated", "takes tasks again"],
  pause: ["paused", "was paused"],
  drain: ["drained", "was set to drain"],
};

/** A lost node's tasks stay "running", since it never says otherwise. */
function servicesOn({ id }: LiveNode, since: number, { services }: Activity): string[] {
  const ranThere = (task: LiveTask): boolean =>
    task.nodeId === id && (task.state === "running" || task.changedAt > since - MINUTE);
  return services.filter(({ tasks = [] }) => tasks.some(ranThere)).map(({ name }) => name);
}

function nodeEvents(node: LiveNode, seen: SeenNode, activity: Activity, look: Look): Event[] {
  const { hostname, state, role, availability, updatedAt } = node;
  // After a gap, the time of the node's last change is the best that Swarm has.
  const at = updatedAt > (look.before ?? 0) ? Math.min(updatedAt, Date.now()) : look.at;
  const events: Event[] = [];
  const add = (kind: string, words: string, services?: string[]): void =>
    void events.push({ at, topic: "node", kind, subject: seen.hostname, message: `${hostname} ${words}.`, services });

  // After an election every node is "unknown" for a moment, which is neither.
  if (state === "down" && !seen.down) {
    const services = servicesOn(node, at, activity).sort();
    seen.down = { since: at, services };
    const ran = services.length > 0 ? `. It ran ${nameList(services)}` : "";
    add("down", `is down${availability === "drain" ? ", and drained" : ""}${ran}`, services);
  } else if (state === "ready" && seen.down) {
    add("back", `is back after ${formatDuration(Math.max(0, at - seen.down.since))}`, seen.down.services);
    seen.down = undefined;
  }
  if (availability !== seen.availability) add(...AVAILABILITY[availability]!);
  if (role !== seen.role) add(role === "manager" ? "promoted" : "demoted", `is now a ${role}`);
  // An end is matched to its beginning by name, and a namesake that joins changes the name of a node that is down.
  if (!seen.down && seen.hotSince === undefined) seen.hostname = hostname;
  Object.assign(seen, { role, availability });
  return events;
}

/** Brings `seen` up to date, and gives the events. */
export function findNodeChanges(activity: Activity, seen: Seen, look: Look): Event[] {
  const { at } = look;
  const events: Event[] = [];
  const isFirst = Object.keys(seen.nodes).length === 0;
  const leader = activity.nodes.find(({ manager }) => manager?.leader);
  if (leader && seen.leader !== undefined && leader.id !== seen.leader) {
    const message = `${leader.hostname} became the leader, after ${seen.nodes[seen.leader]?.hostname ?? seen.leader}.${sometime(look)}`;
    events.push({ at, topic: "leader", kind: "changed", subject: leader.hostname, message });
  }
  seen.leader = leader?.id ?? seen.leader;

  for (const [id, { hostname: subject, hotSince }] of Object.entries(seen.nodes)) {
    if (activity.nodes.some((node) => node.id === id)) continue;
    delete seen.nodes[id];
    const message = `${subject} was removed from the swarm.${sometime(look)}`;
    events.push({ at, topic: "node", kind: "removed", subject, message });
    if (hotSince !== undefined) events.push({ at, topic: "heat", kind: "cooled", subject, message });
  }
  for (const node of activity.nodes) {
    const { id, hostname, role, availability } = node;
    // A node that is joining has no name yet.
    if (!seen.nodes[id] && hostname === id && node.state !== "ready") continue;
    if (!seen.nodes[id] && !isFirst) {
      const message = `${hostname} joined the swarm as a ${role}.${sometime(look)}`;
      events.push({ at, topic: "node", kind: "joined", subject: hostname, message });
    }
    seen.nodes[id] ??= { hostname, role, availability };
    events.push(...nodeEvents(node, seen.nodes[id], activity, look));
  }
  return events;
}
