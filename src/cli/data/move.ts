import { UserError } from "../../base/errors.js";
import { plural, shellWord } from "../../base/text.js";
import { formatBytes, parseDuration } from "../../base/units.js";
import { withLease } from "../../control/actions/lease.js";
import { describeRefusal } from "../../control/actions/move-with-data/action.js";
import { recover } from "../../control/actions/recover.js";
import { actionContext, type Controller } from "../../control/controller.js";
import { type DataMovePreview, moveWithData, previewDataMove } from "../../control/data/moving.js";
import type { Invocation } from "../command.js";
import { findNode, findService } from "../lookup.js";
import { dataMovePreview, dataMoveProgress } from "../render/data-move.js";
import { paragraphs } from "../render/table.js";
import { stopSignal } from "../signals.js";
import { askFirst, isAttended, note, print, printJson, printResult, progress } from "../terminal.js";

function parseMaxDowntime(text: string | undefined): number | undefined {
  const limit = text === undefined ? undefined : parseDuration(text);
  if (text !== undefined && !limit)
    throw new UserError(`--max-downtime cannot be ${text}: expected a time with its unit, such as 30s.`);
  return limit;
}

/** `swarmopt move --with-data`. */
export async function moveData(base: Controller, { format, text, has }: Invocation): Promise<void> {
  const maxDowntimeMs = parseMaxDowntime(text("max-downtime"));
  const controller = {
    ...base,
    signal: stopSignal(() => note("Ending the move safely. Press Ctrl-C again to quit at once.")),
  };
  const { swarm, settings, actor } = controller;
  const { services, nodes } = await swarm.read();
  const request = {
    service: findService(services, text("service")!).name,
    from: findNode(nodes, text("from")!).id,
    to: findNode(nodes, text("to")!).id,
  };
  const show = (preview: DataMovePreview): string[] => dataMovePreview(preview, settings.data.rate);

  if (has("dry-run") || !has("yes")) {
    // Without a terminal this fails at once, before any job.
    if (!has("dry-run") && !isAttended()) await askFirst([], "");
    progress("Looking at each node, by a short job...");
    const preview = await previewDataMove(controller, { ...request, maxDowntimeMs });
    const ok = preview.blockers.length === 0;
    if (!ok && format === "json") printJson({ ok, status: "refused", message: describeRefusal(preview), ...preview });
    if (!ok) throw new UserError(describeRefusal(preview));
    if (has("dry-run"))
      return printResult(
        format,
        { ok, dryRun: true, ...preview },
        paragraphs(show(preview), ["Dry run: nothing was changed."]),
      );
    await askFirst([...show(preview), ""], "Go ahead?");
  }

  let foreseen: DataMovePreview | undefined;
  const onPreview = (preview: DataMovePreview): void => {
    foreseen = preview;
    if (has("yes")) print([...show(preview), ""], process.stderr);
  };
  const outcome = await withLease(swarm, actor, async (lease) => {
    (await recover(actionContext(controller, lease))).actions.forEach(note);
    return moveWithData(controller, lease, { ...request, maxDowntimeMs, onPreview, onProgress: dataMoveProgress() });
  });
  if (format === "json") printJson({ ...outcome, preview: foreseen });
  if (!outcome.ok) throw new UserError(outcome.message);
  if (format === "json") return;
  const { copied, message } = outcome;
  print([
    message,
    ...(copied
      ? [
          `Verified ${plural(copied.files, "file")} of ${formatBytes(copied.bytes)}; ${formatBytes(copied.sentBytes)} crossed the network.`,
        ]
      : []),
    `The old copy stays on ${foreseen!.from}. Next, once you are content: swarmopt data prune ${shellWord(request.service)}`,
  ]);
}
