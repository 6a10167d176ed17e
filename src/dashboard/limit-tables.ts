/** The tables of `swarmopt limits`, for the page of limits and for those of nodes and services. */
import type { LimitsView } from "./api.js";

type Rows = Pick<LimitsView, "protections" | "holds" | "limits">;
export type LimitTable = { title: string; columns: string[]; rows: string[][]; failed: number };

/** One that is not in force must not hide among hundreds that are. */
function failedFirst<Row extends { state: string }>(rows: readonly Row[]): Row[] {
  const urgencyOf = ({ state }: Row): number => ["unknown", "failed"].indexOf(state);
  return rows.toSorted((a, b) => urgencyOf(b) - urgencyOf(a));
}

const countFailed = (rows: readonly { state: string }[]): number =>
  rows.filter(({ state }) => state === "failed").length;

/** Those that have rows. The first `failed` rows of each are not in force. */
export function limitTables({ protections, holds, limits }: Rows): LimitTable[] {
  return [
    {
      title: "Held back or favoured now",
      columns: ["Task", "Node", "For", "Since", "Gets"],
      rows: holds.map((row) => [
        row.replica,
        row.node,
        row.victim === row.service ? "itself" : row.victim,
        row.since,
        row.how,
      ]),
      failed: 0,
    },
    {
      title: "Protected from neighbours",
      columns: ["Service", "May wait, of its active time", "From", "State", "Why"],
      rows: failedFirst(protections).map((row) => [row.service, row.target, row.source, row.state, row.reason]),
      failed: countFailed(protections),
    },
    {
      title: "Limits, as each node last reported them",
      columns: ["Task", "Node", "Limit", "From", "Wanted", "Actual", "State", "Why"],
      rows: failedFirst(limits).map((row) => [
        row.replica,
        row.node,
        row.limit,
        row.origin,
        row.wanted,
        row.actual,
        row.state,
        row.reason,
      ]),
      failed: countFailed(limits),
    },
  ].filter(({ rows }) => rows.length > 0);
}
