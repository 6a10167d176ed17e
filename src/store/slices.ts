import { SECOND } from "../base/units.js";
import type { Database } from "./database.js";

/** The rows after `from`, up to `to`. Each stands for `weight` rows. */
export type Slice = { from: number; to: number; weight: number };

/** How much of a table one reading may take, and how many samples of a node it takes in any case. */
export type Budget = { table: "samples" | "flows"; bytes: number; leastSamples: number };

const PAYLOAD = { samples: "tasks", flows: "flows" };
/** The newest intervals are always read, since they tell whether the data is fresh. */
const NEWEST_INTERVALS = 3;
/** Its multiples fall evenly and never repeat, so no periodic load is always hit or always missed. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** The whole range if its rows fit the budget, and else slices of one interval that are spread over it. Oldest first. */
export function slicesOf(database: Database, range: Omit<Slice, "weight">, budget: Budget): Slice[] {
  const { from, to } = range;
  const within = (table: string): string => `FROM ${table} WHERE at > @from AND at <= @to`;
  const figure = (query: string): number => database.prepare<[object], number>(query).pluck().get({ from, to }) ?? 0;
  const lately = (value: string, table: string): number =>
    figure(`SELECT avg(value) FROM (SELECT ${value} AS value ${within(table)} ORDER BY at DESC LIMIT 1000)`);

  const { table, leastSamples } = budget;
  const bytes = figure(`SELECT count(*) ${within(table)}`) * lately(`octet_length(${PAYLOAD[table]})`, table);
  if (bytes <= budget.bytes) return [{ from, to, weight: 1 }];

  const interval = Math.max(SECOND, Math.round(lately("seconds", "samples") * SECOND));
  const start = figure(`SELECT min(at) ${within(table)}`) - 1;
  const newest = figure(`SELECT max(at) ${within(table)}`) - NEWEST_INTERVALS * interval;
  const count = Math.ceil((newest - start) / interval);
  const share = Math.max(budget.bytes / bytes, leastSamples / count);
  if (count <= 0 || share >= 1) return [{ from, to, weight: 1 }];

  const ends: number[] = [];
  for (let age = count - 1; age >= 0; age--) if ((age * GOLDEN_RATIO) % 1 < share) ends.push(newest - age * interval);
  return [
    ...ends.map((end) => ({ from: Math.max(from, end - interval), to: end, weight: count / ends.length })),
    { from: newest, to, weight: 1 },
  ];
}
