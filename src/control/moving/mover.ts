import { messageOf } from "../../base/errors.js";
import { printable } from "../../base/text.js";
import { type Swarm, SwarmError } from "../../cluster/swarm.js";
import type { Lease } from "./lease.js";
import { readLedger } from "./ledger.js";
import { hostnameIn, type MoveOutcome } from "./outcome.js";
import { obstacle, prepare, type Route } from "./route.js";
import type { Run } from "./run.js";
import { carryOut, ENDING, type StepListener } from "./steps.js";
import { Writer } from "./writer.js";

export type MoveRequest = Route & {
  /** How long the replacement has to become healthy. */
  timeoutMs: number;
  /** Gives the move up as a timeout does. */
  signal?: AbortSignal;
  onStep?: StepListener;
};

/**
 * Moves one replica, and leaves the spec and the nodes as they were. It throws only when it cannot act on the swarm;
 * the journal then stays open for `recover`.
 */
export async function moveReplica(swarm: Swarm, lease: Lease, request: MoveRequest): Promise<MoveOutcome> {
  const { serviceId, from, to, timeoutMs, signal, onStep } = request;
  // The spec is read first: a deploy after this point shows as a change, and one before it shows in the state.
  const stored = await swarm.service(serviceId);
  const [state, ledger] = await Promise.all([swarm.read(), readLedger(swarm)]);
  const unmoved = (status: MoveOutcome["status"], reason: string): MoveOutcome => {
    const what = `${stored?.spec.Name ?? serviceId} from ${hostnameIn(state, from)} to ${hostnameIn(state, to)}`;
    return { status, message: printable(`Did not move ${what}: ${reason}.`), durationMs: 0 };
  };
  if (signal?.aborted) return unmoved("aborted", "swarmopt was told to stop");
  if (!stored) return unmoved("refused", "there is no such service");
  const reason = obstacle(request, { state, ledger });
  if (reason !== undefined) return unmoved("refused", reason);

  const { journal, steps } = prepare(request, { state, ledger, stored });
  const run: Run = { swarm, lease, writer: new Writer(swarm, lease), journal, timeoutMs, signal };
  try {
    return await carryOut(run, steps, onStep);
  } catch (error) {
    // One refused write, say by a proxy, must not leave a node paused. The first error is the one to report.
    if (!SwarmError.is(error, "unavailable")) {
      const setback = { kind: "error", detail: messageOf(error) } as const;
      await carryOut({ ...run, setback, signal: AbortSignal.abort() }, ENDING).catch(() => {});
    }
    throw error;
  }
}
