import { printable } from "../../base/text.js";
import type { Swarm } from "../../cluster/swarm.js";
import type { ActionOutcome } from "./action.js";
import { readLedger } from "./ledger.js";
import { describePause, isInForce } from "./pause.js";

/** The outcome of an action that `swarmopt pause` forbids. `undone` is a sentence that says what did not happen. */
export async function pausedRefusal(swarm: Swarm, undone: string): Promise<ActionOutcome | undefined> {
  const { pause } = await readLedger(swarm);
  if (!isInForce(pause, Date.now())) return undefined;
  const reason = describePause(pause);
  return { ok: false, message: printable(`${undone} ${reason}`), blockers: [{ code: "paused", reason }] };
}
