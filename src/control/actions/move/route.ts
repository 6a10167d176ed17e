import { type Blocker, blockedBy } from "../../../cluster/blocker.js";
import { label } from "../../../cluster/labels.js";
import { type Replacement, whyNoRestart } from "../../../cluster/pins.js";
import { digest } from "../../../cluster/specs.js";
import {
  isServing,
  type LiveNode,
  type LiveService,
  type StoredService,
  type SwarmState,
} from "../../../cluster/swarm.js";
import { engineBlockers, whyUnsteady } from "./engine-blockers.js";
import type { Ledger } from "../ledger.js";
import { NodeWrites } from "./node-writes.js";
import { steering, trial } from "./overrides.js";
import { isInForce } from "../pause.js";
import type { MoveDetails } from "./run.js";
import { hostsOf } from "../slots.js";
import { ENDING, labelStep, type MoveStep, pauseStep, steerStep, trialStep } from "./steps.js";
import { mayBeStoredDifferently, mayHaveNewCredentials } from "./trial.js";

/** `from` and `to` are node ids. `mayRerun` says that a rule of the config has set `swarmopt.move`. */
export type Route = { serviceId: string; from: string; to: string; method: Replacement; mayRerun?: boolean };
type Facts = { state: SwarmState; ledger: Ledger; stored: StoredService };

/** A new task of such a service does its work again from the start, so that takes its owner's word. */
export function isOneShot(service: LiveService): boolean {
  return service.restartCondition === "none" && !/^(overlap|restart)$/i.test(label(service, "move") ?? "");
}

/** Why the move cannot be made safely now. Whether it should be made is the gate's business. */
export function obstacle(
  { serviceId, from, to, method, mayRerun }: Route,
  { state, ledger }: Omit<Facts, "stored">,
): Blocker | undefined {
  const service = state.services.find(({ id }) => id === serviceId);
  if (service?.mode !== "replicated") return { code: "global", reason: "it is not a replicated service" };
  if (!mayRerun && isOneShot(service))
    return { code: "one-shot", reason: "its restart condition is none, so a move would run its work again" };
  if (isInForce(ledger.pause, Date.now())) return { code: "paused", reason: "swarmopt is paused" };
  if (from === to) return { code: "in-place", reason: "it is there already" };
  for (const id of [from, to]) {
    const node = state.nodes.find((each) => each.id === id);
    if (node?.state !== "ready" || node.availability !== "active")
      return { code: "closed", reason: `${node?.hostname ?? id} is not ready and active` };
  }
  const [hold] = engineBlockers(state, service, ledger);
  if (hold) return hold;
  const serving = state.tasks.filter((task) => task.serviceId === serviceId && isServing(task));
  if (!serving.some(({ nodeId }) => nodeId === from)) return { code: "stale", reason: "it has no replica there" };
  const writes = new NodeWrites(state, service, method);
  if (!writes.canSteer(from, to))
    return { code: "steering", reason: "the target has half of the replicas, so Swarm cannot be steered to it" };
  const nodeOf = (id: string): LiveNode => state.nodes.find((node) => node.id === id)!;
  return (
    writes.whyNotFrom(nodeOf(from)) ??
    writes.whyNotTo(nodeOf(to), from) ??
    blockedBy("unsteady", whyUnsteady(state)) ??
    blockedBy("slow-stop", method === "restart" ? whyNoRestart(service) : undefined)
  );
}

/** The journal and the steps of a move that has no obstacle. */
export function prepare(
  moveId: string,
  route: Route,
  { state, ledger, stored }: Facts,
): { details: MoveDetails; steps: MoveStep[] } {
  const { serviceId, from, to, method } = route;
  const service = state.services.find(({ id }) => id === serviceId)!;
  const serving = state.tasks.filter((task) => task.serviceId === serviceId && isServing(task));
  const leaving = serving.filter(({ nodeId }) => nodeId === from).map(({ id, slot = 0 }) => ({ id, slot }));
  const details: MoveDetails = {
    service: service.name,
    serviceId,
    from,
    to,
    method,
    leaving,
    leader: state.nodes.find((node) => node.manager?.leader)?.id,
    revision: digest(stored.spec),
    deployedAt: ledger.deployedAt(service),
    portsDigest: service.portsDigest,
    rolledBack: service.updateState === "rollback_completed" || undefined,
  };
  const hosts = hostsOf(serving);
  const empty = state.nodes.map(({ id }) => id).filter((id) => id !== to && !hosts.has(id));
  const writes = new NodeWrites(state, service, method);
  const byLabel = writes.needsLabel(from, to);
  const engine = state.nodes.find(({ id }) => id === state.localNodeId)?.engineVersion ?? "";
  const storedDifferently = mayBeStoredDifferently(stored.spec, engine);
  const needsTrial = storedDifferently || mayHaveNewCredentials(stored);
  const steps = [
    ...writes.toPause(from, to).map(pauseStep),
    ...(byLabel ? [labelStep(to)] : []),
    ...(needsTrial ? [trialStep(trial(moveId, storedDifferently))] : []),
    steerStep(steering({ id: moveId, from, method }, empty, byLabel)),
    ...ENDING,
  ];
  return { details, steps };
}
