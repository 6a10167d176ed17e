import { z } from "zod";
import { printable } from "../../../base/text.js";
import { type Blocker, blockerText } from "../../../cluster/blocker.js";
import type { Node } from "../../../cluster/snapshot.js";
import type { SwarmState } from "../../../cluster/swarm.js";
import type { ActionKind, ActionOutcome, Run, Step } from "../action.js";
import { harmOfWrite } from "../evictions.js";
import { type Ledger, readLedger } from "../ledger.js";
import { describePause, isInForce } from "../pause.js";

const details = z.object({ nodeId: z.string(), hostname: z.string() });
type Details = z.infer<typeof details>;

const makeActive: Step<Run<Details>> = {
  name: "activate",
  perform: ({ writer, journal }) =>
    writer.editNode(journal.nodeId, (spec) =>
      spec.Availability === "active" ? undefined : { ...spec, Availability: "active" },
    ),
};

function obstacle(nodeId: string, state: SwarmState, { pause }: Ledger): Blocker | undefined {
  if (isInForce(pause, Date.now())) return { code: "paused", reason: describePause(pause).replace(/\.$/, "") };
  const node = state.nodes.find(({ id }) => id === nodeId);
  if (!node) return { code: "stale", reason: "It has left the swarm" };
  if (node.state !== "ready") return { code: "closed", reason: `It is ${node.state}`, remedy: "start Docker there" };
  const harm = harmOfWrite(state, nodeId);
  return harm && { ...harm, reason: `That ${harm.reason}` };
}

/** Makes a node that is up take tasks again, as `docker node update` does, unless that would stop or rerun a task. */
export const activate: ActionKind<{ node: Pick<Node, "id" | "hostname"> }, Details, ActionOutcome> = {
  name: "activate",
  version: 1,
  details,
  pointOfNoReturn: "activate",
  // One write does it all, so there is nothing to undo or to finish.
  recovery: [],

  async check({ swarm }, { node: { id: nodeId, hostname } }) {
    const blocker = obstacle(nodeId, await swarm.read(), await readLedger(swarm));
    if (!blocker) return { details: { nodeId, hostname }, steps: [makeActive] };
    const message = printable(`${hostname} was not made active. ${blockerText(blocker)}.`);
    return { refusal: { ok: false, message, blockers: [blocker] } };
  },

  async conclude({ swarm, journal: { nodeId, hostname }, failure }) {
    const ok = (await swarm.node(nodeId))?.spec.Availability === "active";
    const undone = failure ?? `${hostname} was not made active, and takes no tasks.`;
    return { ok, message: printable(ok ? `Made ${hostname} active.` : undone) };
  },
};
