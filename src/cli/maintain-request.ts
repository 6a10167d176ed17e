import { UserError } from "../base/errors.js";
import { HOUR, MINUTE, parseDuration, SECOND } from "../base/units.js";
import { checkCommand } from "../control/maintenance/command.js";
import type { Consent, Waits } from "../control/maintenance/work.js";
import type { Invocation } from "./command.js";
import { durationFlag } from "./flag-values.js";

/** The flags of `maintain`, checked before anything is read from the swarm. */

export type Request = {
  node?: string;
  isAll: boolean;
  isDone: boolean;
  command?: string;
  skip: string[];
  consent: Consent;
  waits: Waits;
};

/** Longer than this, a timer would overflow. */
const LONGEST_WAIT = 7 * 24 * HOUR;

function waitOf({ text }: Invocation, name: string, usual: number, mayBeZero = false): number {
  const written = text(name);
  if (mayBeZero && written !== undefined && parseDuration(written) === 0) return 0;
  const length = durationFlag(name, written) ?? usual;
  if (length > LONGEST_WAIT) throw new UserError(`--${name} cannot be "${written}": expected 7 days at most.`);
  return length;
}

function whyUnclear({ node, isAll, isDone, command, skip, consent }: Request): string | undefined {
  const hasCommand = command !== undefined;
  if (node !== undefined && isAll)
    return "Name one node or give --all, not both. If that word belongs to the command, put the command in single quotes.";
  if (node === undefined && !isAll && (isDone || hasCommand || consent.withData)) return "Name a node, or give --all.";
  if (isDone && hasCommand) return "--done takes no --run. With --run, the node comes back by itself.";
  if (isDone && consent.withData)
    return "--done moves no data, since each such move is downtime. It prints the `swarmopt move` commands that would.";
  if (isAll && !isDone && !hasCommand)
    return "--all needs --run COMMAND, also to resume a run: swarmopt does not store the command, which may hold secrets.";
  return skip.length > 0 && !(isAll && hasCommand) ? "--skip goes with --all --run." : undefined;
}

export function requestOf(invocation: Invocation): Request {
  const { text, texts, has } = invocation;
  if (texts("run").length > 1) throw new UserError("--run is given twice. Join the commands with &&.");
  const request: Request = {
    node: text("node"),
    isAll: has("all"),
    isDone: has("done"),
    // A preview runs no command, and so needs none.
    command: text("run") ?? (has("all") && has("dry-run") && !has("done") ? "true" : undefined),
    skip: texts("skip").flatMap((names) => names.split(",").map((name) => name.trim())),
    consent: { withData: has("with-data"), quorumLoss: has("allow-quorum-loss"), overload: has("allow-overload") },
    waits: {
      run: waitOf(invocation, "run-timeout", HOUR),
      // `shutdown -r` waits a minute, and Swarm takes 16 s to notice.
      down: waitOf(invocation, "wait-down", 90 * SECOND, true),
      up: waitOf(invocation, "wait-up", 20 * MINUTE),
      steady: waitOf(invocation, "stay-up", 30 * SECOND, true),
    },
  };
  const doubt = whyUnclear(request);
  if (doubt) throw new UserError(doubt);
  if (request.command !== undefined) checkCommand(request.command, request.isAll);
  return request;
}
