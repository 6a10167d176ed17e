/** The words for data that the terminal and the dashboard share. */
import { type Block, tableOf } from "../../base/blocks.js";
import { nameList } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import type { Listed } from "./listing.js";

export const sizeText = (bytes: number | undefined): string => (bytes === undefined ? "unknown" : formatBytes(bytes));

function verdict({ kept, leftAlone, atRisk, risks, services }: Listed): string {
  if (atRisk) return "YES";
  if (risks.length > 0) return "no, but see below";
  if (kept) return services.length > 0 ? "no: it is kept" : "no: it is kept, for a service that may return";
  return leftAlone === undefined ? "no: no other node may run it" : `left alone: ${leftAlone}`;
}

export function dataBlocks(listed: readonly Listed[]): Block[] {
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
  return tableOf(header, rows, header.slice(-1));
}
