import { nameList } from "../../base/text.js";
import { formatBytes, formatDuration, SECOND } from "../../base/units.js";
import type { DataMoveProgress } from "../../control/actions/move-with-data/run.js";
import type { DataMovePreview } from "../../control/data/moving.js";
import { note } from "../terminal.js";
import { sizeText } from "./data.js";
import { bar, paragraphs, table, wrap } from "./table.js";

export function downtimeLine({ services, downtimeMs }: DataMovePreview): string {
  const time = downtimeMs === undefined ? "a time that is not known" : `about ${formatDuration(downtimeMs)}`;
  return `${nameList(services)} will be down for ${time}, and for as long as ${services.length > 1 ? "they take" : "it takes"} to stop and start.`;
}

export function dataMovePreview(preview: DataMovePreview, bytesPerSecond?: number): string[] {
  const { services, to, volumes, bytes, olderCopies, warnings } = preview;
  const rows = volumes.map(({ name, bytes, freeOnTarget }) => [name, sizeText(bytes), sizeText(freeOnTarget)]);
  const notes = [
    ...(services.length > 1 ? ["They share data, so they move together."] : []),
    ...(bytesPerSecond && bytes
      ? [
          `At ${formatBytes(bytesPerSecond)}/s, the copy before that takes up to ${formatDuration((SECOND * bytes) / bytesPerSecond)}.`,
        ]
      : []),
    ...olderCopies.map(
      ({ source, hostname, size }) =>
        `The older copy of ${source} on ${hostname} (${sizeText(size?.bytes)}) will be set aside, and not deleted.`,
    ),
    ...warnings,
  ];
  return paragraphs(
    wrap(downtimeLine(preview)),
    table(["DATA", "SIZE", `FREE ON ${to}`], rows),
    notes.flatMap((line) => wrap(line)),
  );
}

const STAGES = {
  preparing: "Guarding the other nodes, and preparing the target...",
  stopping: "Stopping it, copying the rest and verifying...",
  starting: "Starting it on the target...",
  undoing: "Undoing the move...",
  tidying: "Tidying up...",
};
const LOG_EVERY = 10 * SECOND;

/** Shows a move's progress on stderr: a bar at a terminal, and otherwise a line for each stage and every few seconds. */
export function dataMoveProgress(): (progress: DataMoveProgress) => void {
  let last = { label: "", at: 0, hasBar: false };
  return (progress) => {
    if (progress.stage !== "copying") {
      if (last.hasBar) process.stderr.write("\n");
      last = { label: progress.stage, at: 0, hasBar: false };
      return note(STAGES[progress.stage]);
    }
    const { pass, doneBytes, totalBytes, sentBytes } = progress;
    const label = pass === 1 ? "Copying while it runs" : "Copying what changed ";
    const line = `${label}  ${bar(totalBytes > 0 ? doneBytes / totalBytes : 1)}  ${formatBytes(doneBytes)} of ${formatBytes(totalBytes)}, ${formatBytes(sentBytes)} sent in all`;
    const hasBar = Boolean(process.stderr.isTTY);
    if (hasBar) process.stderr.write(`${last.hasBar && last.label !== label ? "\n" : ""}\r\x1b[K${line}`);
    else if (last.label !== label || performance.now() - last.at > LOG_EVERY) note(line);
    else return;
    last = { label, at: performance.now(), hasBar };
  };
}
