import { type MoveMethod, whyNoRestart } from "../../cluster/pins.js";
import { digest } from "../../cluster/specs.js";
import { isServing, type StoredService, type SwarmState } from "../../cluster/swarm.js";
import { engineHolds, whyUnsteady } from "./holds.js";
import type { Ledger } from "./ledger.js";
import { newId, steering } from "./overrides.js";
import { isInForce } from "./pause.js";
import type { Journal } from "./records.js";
import { hostsOf } from "./slots.js";
import { ENDING, type Step } from "./steps.js";

/** `from` and `to` are node ids. */
export type Route = { serviceId: string; from: string; to: string; method: MoveMethod };
type Facts = { state: SwarmState; ledger: Ledger; stored: StoredService };

/** Why the move cannot be made safely now. Whether it should be made is the gate's business. */
export function obstacle(
  { serviceId, from, to, method }: Route,
  { state, ledger }: Omit<Facts, "stored">,
): string | undefined {
  const service = state.services.find(({ id }) => id === serviceId);
  if (service?.mode !== "replicated") return "it is not a replicated service";
  if (ledger.journal) return `a move of ${ledger.journal.service} was interrupted; run \`swarmopt recover\``;
  if (isInForce(ledger.pause, Date.now())) return "swarmopt is paused";
  if (from === to) return "it is there already";
  for (const id of [from, to]) {
    const node = state.nodes.find((each) => each.id === id);
    if (node?.state !== "ready" || node.availability !== "active")
      return `${node?.hostname ?? id} is not ready and active`;
  }
  const [hold] = engineHolds(state, service, ledger);
  if (hold) return hold.reason;
  const serving = state.tasks.filter((task) => task.serviceId === serviceId && isServing(task));
  if (!serving.some(({ nodeId }) => nodeId === from)) return "it has no replica there";
  if (2 * serving.filter(({ nodeId }) => nodeId === to).length >= serving.length)
    return "the target has half of the replicas, so Swarm cannot be steered to it";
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
  };
  const hosts = hostsOf(serving);
  const empty = state.nodes.map(({ id }) => id).filter((id) => id !== to && !hosts.has(id));
  // A lone task that is stopped first has nothing to fear from eviction.
  const paused = method === "overlap" || leaving.length > 1 ? [from] : [];
  // Once the old task has stopped, the target's side may only tie with the rest, and then the rest must be closed.
  if (method === "restart" && 2 * serving.filter(({ nodeId }) => nodeId === to).length === serving.length - 1)
    paused.push(...[...hosts].filter((id) => id !== from && id !== to));
  const steps: Step[] = [
    { kind: "journal" },
    ...paused.map((node): Step => ({ kind: "pause", node })),
    ...(hosts.has(to) ? [{ kind: "label", node: to } as const] : []),
    { kind: "steer", override: steering(journal, empty, hosts.has(to)) },
    ...ENDING,
  ];
  return { journal, steps };
}
