import { printable } from "../../../base/text.js";
import { blockerText } from "../../../cluster/blocker.js";
import { persist } from "../../retry.js";
import type { ActionKind } from "../action.js";
import { readLedger } from "../ledger.js";
import { needsRecovery, sweep } from "./leftovers.js";
import { hostnameIn, type MoveOutcome, outcomeOf } from "./outcome.js";
import { recordMove } from "./past-moves.js";
import { obstacle, prepare, type Route } from "./route.js";
import { type MoveDetails, moveDetails, type MoveNotes } from "./run.js";
import { ENDING } from "./steps.js";

/** Moves one replica, and leaves the spec and the nodes as they were. */
export const move: ActionKind<Route, MoveDetails, MoveOutcome, MoveNotes> = {
  name: "move",
  version: 1,
  details: moveDetails,
  pointOfNoReturn: "steer",
  recovery: ENDING,
  leftovers: { exist: (_swarm, state, ledger) => needsRecovery(state, ledger), tidy: sweep },

  async check({ swarm, signal }, route, id) {
    const { serviceId, from, to } = route;
    // The spec is read first: a deploy after this point shows as a change, and one before it shows in the state.
    const stored = await swarm.service(serviceId);
    const [state, ledger] = await Promise.all([swarm.read(), readLedger(swarm)]);
    const unmoved = (status: MoveOutcome["status"], reason: string): MoveOutcome => {
      const what = `${stored?.spec.Name ?? serviceId} from ${hostnameIn(state, from)} to ${hostnameIn(state, to)}`;
      return { ok: false, status, message: printable(`Did not move ${what}: ${reason}.`), durationMs: 0 };
    };
    if (signal?.aborted) return { refusal: unmoved("aborted", "swarmopt was told to stop") };
    const blocker = stored
      ? obstacle(route, { state, ledger })
      : ({ code: "stale", reason: "there is no such service" } as const);
    if (blocker) return { refusal: { ...unmoved("refused", blockerText(blocker)), blockers: [blocker] } };
    return prepare(id, route, { state, ledger, stored: stored! });
  },

  async conclude(run) {
    const { swarm, lease, journal } = run;
    const state = await persist(() => swarm.read());
    const outcome = outcomeOf(run, state);
    await persist(async () => {
      await lease.renew();
      await recordMove(swarm, journal, outcome, state);
    });
    return outcome;
  },
};
