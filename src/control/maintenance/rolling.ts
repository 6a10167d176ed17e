import { UserError } from "../../base/errors.js";
import type { CurableBlocker } from "../../cluster/blocker.js";
import type { LiveNode, SwarmState } from "../../cluster/swarm.js";
import type { Controller } from "../controller.js";
import type { MoveResult } from "../execute.js";
import { persist } from "../retry.js";
import { inTurn, isInMaintenance, missingNodes, shortBlocker, whySkipped } from "./checks.js";
import { finishMaintenance, refill } from "./come-back.js";
import { awaitHealth, shortServices } from "./health.js";
import { type Departure, nodeIn, planDeparture, refusalText } from "./leave.js";
import { patchNode } from "./patch.js";
import { entryOf, type Maintenance } from "./record.js";
import { doneCommand } from "./status.js";
import type { Consent, Work } from "./work.js";

/** `maintain --all`: every node in turn. */

export type Turn = Departure & { role: "worker" | "manager" | "leader"; isLocal: boolean; wasDrained: boolean };

export type RunPlan = {
  /** Set if an earlier run goes on. `done` holds hostnames, and `at` is the node whose turn was cut short. */
  resumed?: { startedAt: string; done: string[]; at?: string };
  turns: Turn[];
  skipped: { node: string; hostname: string; reason: string }[];
  /** The services that lack replicas already, for which the run does not wait. */
  short: string[];
  blockers: CurableBlocker[];
};

/** The preview needs only which replicas can move, for up to a hundred nodes. Each turn plans afresh. */
const QUICK_SEARCH = { iterations: 1, polish: false, timeLimit: 0.1 };

/** The node whose turn was cut short. */
function openNode({ nodes }: SwarmState, maintenance: Maintenance, skip: readonly string[]): LiveNode | undefined {
  const isOpen = ({ id }: LiveNode): boolean => entryOf(maintenance, id)?.owner !== undefined && !skip.includes(id);
  return maintenance.run && nodes.find(isOpen);
}

/** The order is worked out afresh for each turn, since the leader may have changed, or a node have joined. */
function nodesToDo(state: SwarmState, maintenance: Maintenance, skip: readonly string[]): LiveNode[] {
  const open = openNode(state, maintenance, skip);
  const rest = state.nodes.filter(
    (node) => node !== open && !maintenance.run?.done.includes(node.id) && !whySkipped(node, skip, maintenance),
  );
  return [...(open ? [open] : []), ...inTurn(rest, state.localNodeId)];
}

function strayBlocker(
  state: SwarmState,
  maintenance: Maintenance,
  skip: readonly string[],
): CurableBlocker | undefined {
  const open = openNode(state, maintenance, skip);
  const stray = state.nodes.find((node) => node !== open && isInMaintenance(node, maintenance));
  return (
    stray && {
      code: "closed",
      reason: `${stray.hostname} is in maintenance already`,
      remedy: `first run ${doneCommand(stray)}`,
    }
  );
}

export async function planRun(
  controller: Controller,
  { maintenance, consent, skip }: { maintenance: Maintenance; consent: Consent; skip: readonly string[] },
): Promise<RunPlan> {
  const { swarm, observer, settings } = controller;
  const services = (await swarm.read()).services.filter(({ mode }) => mode === "replicated").map(({ name }) => name);
  const observation = await observer.observe(settings, { services, before: "plan" });
  const { state } = observation;
  const { run } = maintenance;
  const [open, queue] = [openNode(state, maintenance, skip), nodesToDo(state, maintenance, skip)];
  const turns: Turn[] = [];
  for (const node of queue) {
    const search = { ...settings.plan, ...QUICK_SEARCH };
    const departure = await planDeparture(controller, observation, node, { maintenance, consent, search });
    turns.push({
      ...departure,
      // While one node is still out, the swarm says little of what the next will meet. Each is checked in its turn.
      ...(open && { blockers: [], refusals: [], warnings: [] }),
      role: node.manager?.leader ? "leader" : node.role,
      isLocal: node.id === state.localNodeId,
      wasDrained: node.availability === "drain" && (entryOf(maintenance, node.id)?.wasDrained ?? true),
    });
  }
  const done = state.nodes.filter((node) => node !== open && run?.done.includes(node.id));
  const skipped = inTurn(state.nodes, state.localNodeId)
    .filter((node) => !queue.includes(node) && !done.includes(node))
    .map((node) => ({ node: node.id, hostname: node.hostname, reason: whySkipped(node, skip, maintenance)! }));
  const startedAt = run && new Date(run.startedAt).toISOString();
  return {
    resumed: startedAt ? { startedAt, done: done.map(({ hostname }) => hostname), at: open?.hostname } : undefined,
    turns,
    skipped,
    short: shortServices(state).flatMap(({ id, name }) => (!run || run.excused.includes(id) ? name : [])),
    blockers: [
      strayBlocker(state, maintenance, skip),
      shortBlocker(missingNodes(state.nodes, open ? [...skip, open.id] : skip)),
    ].filter((blocker) => blocker !== undefined),
  };
}

/** Forgets the nodes that have left the swarm, and before a new run those that someone has brought back by hand. */
async function beginRun({ controller, claim }: Work): Promise<void> {
  const state = await persist(() => controller.swarm.read());
  const fresh = { startedAt: Date.now(), done: [], excused: shortServices(state).map(({ id }) => id) };
  await claim.change((maintenance) => {
    const { run, nodes } = maintenance;
    const kept = state.nodes.filter((node) => run !== undefined || isInMaintenance(node, maintenance));
    const isKept = ({ nodeId }: { nodeId: string }): boolean => kept.some(({ id }) => id === nodeId);
    return { ...maintenance, run: run ?? fresh, nodes: nodes.filter(isKept) };
  });
}

/** `evened` takes the moves that even the swarm out after the last node. */
export async function patchAll(
  work: Work,
  command: string,
  skip: readonly string[],
  evened: MoveResult[],
): Promise<void> {
  const { controller, claim, say } = work;
  const { observer, settings, swarm } = controller;
  await beginRun(work);
  for (;;) {
    const open = openNode(await persist(() => swarm.read()), claim.state, skip);
    if (!open || (open.availability === "active" && !claim.entry(open.id)!.reboot))
      await awaitHealth(work, { counts: ({ id }) => !claim.state.run!.excused.includes(id), nodesBut: skip });
    const { snapshot, state } = await persist(() => observer.observe(settings));
    const stray = strayBlocker(state, claim.state, skip);
    if (stray) throw new UserError(refusalText(stray));
    const [next, ...later] = nodesToDo(state, claim.state, skip);
    if (!next) break;
    const place = claim.state.run!.done.filter((id) => id !== next.id).length + 1;
    say(`[${place}/${place + later.length}] ${next.hostname}`);
    await patchNode(work, nodeIn(snapshot.nodes, next), command, "none");
  }
  await refill(work, { evenOut: "everywhere" }, evened);
  await claim.change(({ run: _run, ...rest }) => rest);
}

/** `maintain --all --done`: brings back every node in maintenance, and gives up an unfinished run. */
export async function finishAll(work: Work): Promise<void> {
  const { controller, claim } = work;
  await claim.change(({ run: _run, ...rest }) => rest);
  for (const { nodeId } of claim.state.nodes) {
    const node = (await persist(() => controller.swarm.nodes())).find(({ id }) => id === nodeId);
    await (node ? finishMaintenance(work, node) : claim.forget(nodeId));
  }
}
