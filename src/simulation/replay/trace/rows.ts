import { CsvError, parse } from "csv-parse/sync";
import { namedColumn } from "./columns.js";
import { LAYOUT, type Reading, type Row, TRACE_LIMITS } from "./reading.js";
import { measureOf } from "./resources.js";

const DELIMITERS = [",", ";", "\t", "|"];
/** A title and a few notes may stand above the header. */
const HEADER_WITHIN = 50;
const MOST_COLUMNS = TRACE_LIMITS.steps + 100;
const LONGEST_ROW = 2 * 1024 ** 2;

/** The text from the header on, and how many lines stand above it. */
export type Table = { text: string; above: number; delimiter: string };

function checkLength(text: string, { fault }: Reading): void {
  let lines = 0;
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1))
    if (++lines > TRACE_LIMITS.lines)
      throw fault(
        `it has over ${TRACE_LIMITS.lines} lines. Keep the rows of ${TRACE_LIMITS.replicas} replicas at most`,
      );
}

export function findTable(text: string, reading: Reading): Table {
  checkLength(text, reading);
  const lines = text.split("\n", HEADER_WITHIN);
  let partial: Table | undefined;
  for (const [above, line] of lines.entries())
    for (const delimiter of DELIMITERS) {
      const titles = line.slice(0, LONGEST_ROW).split(delimiter, MOST_COLUMNS);
      const named = titles.map(namedColumn);
      if (titles.length < 2 || !named.includes("resource")) continue;
      const before = lines.slice(0, above);
      const start = before.reduce((length, each) => length + each.length + 1, 0);
      // Some tools write the header as a comment.
      const table = { text: text.slice(start).replace(/^\s*#/, ""), above, delimiter };
      partial ??= table;
      if (!named.includes("service") || titles.length < 3) continue;
      const stray = before.findIndex((each) => {
        const cells = each.split(delimiter, MOST_COLUMNS);
        return !each.startsWith("#") && cells.length === titles.length && isLoad(cells, named.indexOf("resource"));
      });
      if (stray >= 0) throw reading.fault("this row of load stands above the header. Put the header first", stray + 1);
      return table;
    }
  if (partial) return partial;
  throw reading.fault(`${text.trim() === "" ? "it is empty" : "it has no resource column"}. ${LAYOUT}`);
}

function isLoad(cells: string[], resource: number): boolean {
  return measureOf(cells[resource]!)?.certain === true && /\d/.test(cells.at(-1)!);
}

/** Hands over one row at a time, without empty rows and comments, so that a refusal stops the work. */
export function eachRow({ text, above, delimiter }: Table, { fault }: Reading, take: (row: Row) => void): void {
  let line = above;
  const tooWide = (at: number): Error =>
    fault(`this row is too long. Keep ${TRACE_LIMITS.steps} samples at most, and close every quotation mark`, at);
  const onRecord = (record: string[], { lines }: { lines: number }): null => {
    line = above + lines;
    if (record.length > MOST_COLUMNS) throw tooWide(line);
    const cells = record.map((cell) => (cell.includes("\n") ? cell.replaceAll("\n", " ") : cell).trim());
    if (cells.some((cell) => cell !== "")) take({ line, cells });
    return null;
  };
  try {
    parse(text, {
      delimiter,
      record_delimiter: "\n",
      trim: true,
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
      comment: "#",
      comment_no_infix: true,
      // Surplus columns run together into one cell, which then meets the limit on size.
      ignore_last_delimiters: MOST_COLUMNS + 1,
      max_record_size: LONGEST_ROW,
      on_record: onRecord,
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code === "CSV_MAX_RECORD_SIZE") throw tooWide(line + 1);
    throw fault(`${error.message.split(":")[0]!.toLowerCase()}. Check its quotation marks`, line + 1);
  }
}
