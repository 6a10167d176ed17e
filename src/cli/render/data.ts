import { nameList } from "../../base/text.js";
import { formatBytes, formatDuration } from "../../base/units.js";
import type { Listed, ListedCopy } from "../../control/data/listing.js";
import { table } from "./table.js";

export const sizeText = (bytes: number | undefined): string => (bytes === undefined ? "unknown" : formatBytes(bytes));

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

function verdict({ kept, leftAlone, atRisk, risks, services }: Listed): string {
  if (atRisk) return "YES";
  if (risks.length > 0) return "no, but see below";
  if (kept) return services.length > 0 ? "no: it is kept" : "no: it is kept, for a service that may return";
  return leftAlone === undefined ? "no: no other node may run it" : `left alone: ${leftAlone}`;
}

export function dataTable(listed: readonly Listed[]): string[] {
  const header = ["SERVICE", "DATA", "NODE", "SIZE", "COULD A DEPLOY LOSE IT?"];
  const rows = listed
    .map((each) => [
      nameList(each.services, 3) || "none",
      each.source,
      nameList(each.nodes, 3) || "unknown",
      sizeText(each.bytes),
      verdict(each),
    ])
    .sort(([a], [b]) => (a! < b! ? -1 : Number(a! > b!)));
  return table(header, rows, header.slice(-1));
}
