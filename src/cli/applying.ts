import { UserError } from "../base/errors.js";
import { plural } from "../base/text.js";
import type { Instructions } from "../cluster/plan-file.js";
import type { Controller } from "../control/controller.js";
import { execute, type Execution, type ExecutionHooks } from "../control/execute.js";
import { dataMoveProgress } from "./render/data-move.js";
import { stopSignal } from "./signals.js";
import { note, print, printJson, progress } from "./terminal.js";

type Telling = {
  format: "table" | "json";
  guard?: ExecutionHooks["guard"];
  json?: object;
  advice?: string;
  /** Said just before the first move, so that a refusal stays one line. */
  warnings?: readonly string[];
  /** The command goes on after the moves, and prints the JSON of a success itself. */
  more?: boolean;
};

/** Carries a plan out for a person or a script, and fails unless every move landed. */
export async function applyAndTell(controller: Controller, plan: Instructions, telling: Telling): Promise<Execution> {
  const total = plan.moves.length;
  const signal = stopSignal(() => note("Ending the move in progress safely. Press Ctrl-C again to quit at once."));
  const execution = await execute({ ...controller, signal }, plan, {
    guard: telling.guard,
    onStart: (move, index) => {
      if (index === 0) telling.warnings?.forEach(note);
      progress(`[${index + 1}/${total}] Moving a replica of ${move.service}...`);
    },
    onProgress: process.stderr.isTTY ? dataMoveProgress() : undefined,
    onResult: ({ ok, message }) => ok && telling.format === "table" && print([message]),
  });
  if (telling.format === "json" && (!telling.more || execution.stopped !== undefined))
    printJson({ ...telling.json, ...execution });
  if (execution.stopped === undefined && !(telling.more && signal.aborted)) return execution;
  const moved = execution.results.filter((result) => result.ok).length;
  const tally = total > 1 ? `Stopped after ${moved} of ${plural(total, "move")}: ` : "";
  throw new UserError(
    `${tally}${(execution.stopped ?? "Stopped on request").replace(/\.?$/, ".")} ${telling.advice ?? ""}`.trim(),
  );
}
