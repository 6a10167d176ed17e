import { SECOND } from "../base/units.js";
import type { Snapshot } from "../cluster/snapshot.js";
import type { Settings } from "../config/settings.js";
import { withCures } from "../contention/cures.js";
import { findSymptoms, type Timing, timingFor } from "../contention/find.js";
import type { Contention, NodeWaits } from "../contention/slowdown.js";
import { type NodeFacts, readNodeFacts } from "../store/samples.js";
import type { Store } from "../store/store.js";
import { readEarlierUse, readWaits } from "../store/waits.js";

/** Joins what the agents measured of waiting with what Swarm says of the services. */

/** The part of an observation that this needs. It may be minutes old. */
export type Scene = { snapshot: Snapshot; paused?: string; unsteady?: string };

/** The nodes on which something has waited within the window. */
export function readNodeWaits({ database }: Store, timing: Timing, now: number): NodeWaits[] {
  const waits = readWaits(database, now - timing.window, now + SECOND);
  const facts = readNodeFacts(database, [...waits.keys()]);
  return [...waits].flatMap(([nodeId, samples]) => {
    const known = facts.get(nodeId);
    if (!known) return [];
    const earlier = readEarlierUse(database, nodeId, now, samples.at(-1)!.seconds * SECOND);
    return { nodeId, host: known.host, source: known.source, samples, earlier };
  });
}

export const isMeasured = (facts: NodeFacts | undefined, timing: Timing, now: number): boolean =>
  facts?.measuresWaits === true && facts.reportedAt > now - timing.fresh;

export function contentionIn(store: Store, { snapshot, paused, unsteady }: Scene, timing: Timing): Contention {
  const now = Date.now();
  const [nodes, facts] = [readNodeWaits(store, timing, now), store.nodeFacts()];
  const running = new Set(snapshot.services.map(({ name }) => name));
  const symptoms = findSymptoms(nodes, snapshot, timing, now).filter(({ service }) => running.has(service));
  const unmeasured = snapshot.nodes.filter(
    ({ id, state }) => state === "ready" && !isMeasured(facts.get(id), timing, now),
  );
  return {
    slowdowns: withCures(symptoms, nodes, snapshot, paused === undefined && unsteady === undefined),
    window: Math.round(timing.window / SECOND),
    unmeasured: unmeasured.map(({ hostname }) => hostname),
  };
}

/** Who is slowed now, and by whom. */
export function readContention(store: Store, scene: Scene, { agent }: Settings): Contention {
  return contentionIn(store, scene, timingFor(agent.interval));
}
