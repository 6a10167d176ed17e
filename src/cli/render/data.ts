import { formatDuration } from "../../base/units.js";
import type { Listed, ListedCopy } from "../../control/data/listing.js";
import { dataBlocks, sizeText } from "../../control/data/words.js";
import { renderBlocks } from "./blocks.js";
import { table } from "./table.js";

export { sizeText };

const COPY_KINDS = { volume: "a task could start on it", moved: "left by a move", "set-aside": "set aside" };

export function copiesTable(copies: readonly ListedCopy[]): string[] {
  if (copies.length === 0) return [];
  const rows = copies.map(({ source, node, bytes, at, kind, path }) => [
    source,
    node,
    sizeText(bytes),
    at === undefined ? "unknown" : formatDuration(Math.max(1000, Date.now() - at)),
    path === undefined ? COPY_KINDS[kind] : `${COPY_KINDS[kind]}, in ${path}`,
  ]);
  return table(["OLDER COPY OF", "NODE", "SIZE", "AGE", "WHAT IT IS"], rows, ["WHAT IT IS"]);
}

export const dataTable = (listed: readonly Listed[]): string[] => renderBlocks(dataBlocks(listed));
