import { label } from "../../cluster/labels.js";
import { type MoveMethod, whyNoRestart } from "../../cluster/pins.js";
import { digest } from "../../cluster/specs.js";
import {
  isServing,
  type LiveNode,
  type LiveService,
  type StoredService,
  type SwarmState,
} from "../../cluster/swarm.js";
import { engineBlockers, whyUnsteady } from "./engine-blockers.js";
import type { Ledger } from "./ledger.js";
import { NodeWrites } from "./node-writes.js";
import { newId, steering, trial } from "./overrides.js";
import { isInForce } from "./pause.js";
import type { Journal } from "./records.js";
import { hostsOf } from "./slots.js";
import { ENDING, type Step } from "./steps.js";
import { mayBeStoredDifferently, mayHaveNewCredentials } from "./trial.js";

/** `from` and `to` are node ids. `mayRerun` says that a rule of the config has set `swarmopt.move`. */
export type Route = { serviceId: string; from: string; to: string; method: MoveMethod; mayRerun?: boolean };
type Facts = { state: SwarmState; ledger: Ledger; stored: StoredService };

/** A new task of such a service does its work again from the start, so that takes its owner's word. */
export function isOneShot(service: LiveService): boolean {
  return service.restartCondition === "none" && !/^(overlap|restart)$/i.test(label(service, "move") ?? "");
}

/** Why the move cannot be made safely now. Whether it should be made is the gate's business. */
export function obstacle(
  { serviceId, from, to, method, mayRerun }: Route,
  { state, ledger }: Omit<Facts, "stored">,
): string | undefined {
  const service = state.services.find(({ id }) => id === serviceId);
  if (service?.mode !== "replicated") return "it is not a replicated service";
  if (!mayRerun && isOneShot(service)) return "its restart condition is none, so a move would run its work again";
  if (ledger.journal) return `a move of ${ledger.journal.service} was interrupted; run \`swarmopt recover\``;
  if (isInForce(ledger.pause, Date.now())) return "swarmopt is paused";
  if (from === to) return "it is there already";
  for (const id of [from, to]) {
    const node = state.nodes.find((each) => each.id === id);
    if (node?.state !== "ready" || node.availability !== "active")
      return `${node?.hostname ?? id} is not ready and active`;
  }
  const [hold] = engineBlockers(state, service, ledger);
  if (hold) return hold.reason;
  const serving = state.tasks.filter((task) => task.serviceId === serviceId && isServing(task));
  if (!serving.some(({ nodeId }) => nodeId === from)) return "it has no replica there";
  const writes = new NodeWrites(state, service, method);
  if (!writes.canSteer(from, to)) return "the target has half of the replicas, so Swarm cannot be steered to it";
  const nodeOf = (id: string): LiveNode => state.nodes.find((node) => node.id === id)!;
  const harm = writes.whyNotFrom(nodeOf(from)) ?? writes.whyNotTo(nodeOf(to), from);
  if (harm) return `${harm.reason} (${harm.remedy})`;
  return whyUnsteady(state) ?? (method === "restart" ? whyNoRestart(service) : undefined);
}

/** The journal and the steps of a move that has no obstacle. */
export function prepare(route: Route, { state, ledger, stored }: Facts): { journal: Journal; steps: Step[] } {
  const { serviceId, from, to, method } = route;
  const service = state.services.find(({ id }) => id === serviceId)!;
  const serving = state.tasks.filter((task) => task.serviceId === serviceId && isServing(task));
  const leaving = serving.filter(({ nodeId }) => nodeId === from).map(({ id, slot = 0 }) => ({ id, slot }));
  const journal: Journal = {
    id: newId(),
    service: service.name,
    serviceId,
    from,
    to,
    method,
    startedAt: Date.now(),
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
  const steps: Step[] = [
    { kind: "journal" },
    ...writes.toPause(from, to).map((node): Step => ({ kind: "pause", node })),
    ...(byLabel ? [{ kind: "label", node: to } as const] : []),
    ...(needsTrial ? [{ kind: "trial", override: trial(journal.id, storedDifferently) } as const] : []),
    { kind: "steer", override: steering(journal, empty, byLabel) },
    ...ENDING,
  ];
  return { journal, steps };
}
