import type { z } from "zod";
import type { Blocker } from "../../cluster/blocker.js";
import type { Swarm, SwarmState } from "../../cluster/swarm.js";
import type { NewEvent } from "../../store/events.js";
import type { Lease } from "./lease.js";
import type { Ledger } from "./ledger.js";
import type { Journal } from "./records.js";
import type { Writer } from "./writer.js";

/** The contract of every change that swarmopt makes to a service or a node. */

export type Context = {
  swarm: Swarm;
  lease: Lease;
  /** How long a new task has to become healthy. */
  timeoutMs: number;
  /** Ends the action at the next safe point. */
  signal?: AbortSignal;
  /** A person has asked for this recovery, so what failed lately is tried again at once. */
  isAsked?: boolean;
  /** Called after each step that had something to do: first `journal`, and last `record`. */
  onStep?: (name: string) => void | Promise<void>;
  /** Takes what happened, for `history`. It must not throw, since a recovery cannot depend on the database. */
  record?: (event: NewEvent) => void;
};

/** One action as it is carried out, by the process that began it or by one that recovers it. */
export type Run<Details> = Context & {
  writer: Writer;
  journal: Journal & Details;
  /** The error that cut the steps short, if the process that met it is the one that now recovers. */
  failure?: string;
};

/** `perform` says whether it had anything to do. */
export type Step<State> = { name: string; perform(run: State): Promise<boolean> };

/** `message` is for the user, in one line. With `blockers`, the action was refused, and nothing was written. */
export type ActionOutcome = { ok: boolean; message: string; blockers?: Blocker[] };

/** What a kind must know to end an action from any manager. The runner adds the rest of the journal. */
export type JournalDetails = Pick<Journal, "service" | "hostname">;

/** `Notes` is what one step tells a later one. It is lost in a crash, so it must all be optional. */
export interface ActionKind<Request, Details extends JournalDetails, Outcome extends ActionOutcome, Notes = object> {
  name: string;
  /** It rises whenever an older release could not recover this kind's journal. */
  version: number;
  details: z.ZodType<Details>;
  /** Only reads. `id` names the action in its journal and in the marks that it leaves. */
  check(
    context: Context,
    request: Request,
    id: string,
  ): Promise<{ refusal: Outcome } | { details: Details; steps: Step<Run<Details> & Notes>[] }>;
  /** Recovery undoes an action that had not done this step, and finishes one that had. */
  pointOfNoReturn: string;
  /** These read all that they need from Swarm and can be repeated, so they end an action that stopped anywhere. */
  recovery: readonly Step<Run<Details> & Notes>[];
  /** Judges by the swarm as it now is. It can be repeated. */
  conclude(run: Run<Details> & Notes): Promise<Outcome>;
  /** What can outlive a journal. `tidy` gives a sentence for each thing that it did. */
  leftovers?: {
    exist(swarm: Swarm, state: SwarmState, ledger: Ledger): boolean | Promise<boolean>;
    tidy(context: Context): Promise<string[]>;
  };
}

export type AnyActionKind = ActionKind<never, JournalDetails, ActionOutcome>;
