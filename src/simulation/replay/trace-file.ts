import { parse } from "csv-parse/sync";
import { groupBy } from "../../base/collections.js";
import { messageOf, UserError } from "../../base/errors.js";
import { readText } from "../../base/files.js";
import { parseNumber } from "../../base/validate.js";
import type { Resource } from "../../cluster/snapshot.js";
import type { Replica } from "./scenario.js";

export const TRACE_LIMITS = { bytes: 64 * 1024 ** 2, replicas: 20_000, steps: 20_000 };
const LAYOUT = "It needs a header such as service,replica,resource,s0,s1 and a cpu row for each replica";
const DELIMITERS = [",", ";", "\t", "|"];
/** A title and a few notes may stand above the header. */
const HEADER_WITHIN = 50;

const COLUMNS = {
  service: ["service", "job", "vm"],
  replica: ["replica", "task", "slot"],
  resource: ["resource"],
  cpu: ["cores"],
  memory: ["memorymib"],
};
const RESOURCE_WORDS = new Map<string, Resource>([
  ["cpu", "cpu"],
  ["memory", "memory"],
  ["mem", "memory"],
  ["ram", "memory"],
]);

type Row = { line: number; cells: string[] };
type Columns = Record<keyof typeof COLUMNS, number> & { samples: number[]; titles: string[] };
type Fault = (text: string, line?: number) => UserError;

const plain = (word: string): string => word.toLowerCase().replace(/[^a-z0-9]/g, "");

/** The rows from the header on, without empty rows and comments. */
function rowsOf(text: string, fault: Fault): { rows: Row[]; delimiter: string } {
  const lines = text.split("\n", HEADER_WITHIN);
  const splits = (line: string, delimiter: string): boolean =>
    line.includes(delimiter) && line.split(delimiter).some((title) => plain(title) === "resource");
  const header = lines.findIndex((line) => DELIMITERS.some((delimiter) => splits(line, delimiter)));
  if (header < 0) throw fault(`${text.trim() === "" ? "it is empty" : "it has no resource column"}. ${LAYOUT}`);
  const delimiter = DELIMITERS.find((each) => splits(lines[header]!, each))!;
  const above = lines.slice(0, header).reduce((length, line) => length + line.length + 1, 0);
  const rows: Row[] = [];
  const keep = (cells: string[], { lines: line }: { lines: number }): null => {
    if (cells.some((cell) => cell !== "")) rows.push({ line: header + line, cells: cells.map((cell) => cell.trim()) });
    return null;
  };
  try {
    const options = { trim: true, relax_column_count: true, relax_quotes: true, comment: "#", comment_no_infix: true };
    parse(text.slice(above), { ...options, delimiter, on_record: keep });
  } catch (error) {
    throw fault(`${messageOf(error).split(":")[0]!.toLowerCase()}. Check its quotation marks`);
  }
  if (rows.length < 2) throw fault(`it has no rows of load. ${LAYOUT}`);
  return { rows, delimiter };
}

function columnsOf({ cells: titles, line }: Row, fault: Fault): Columns {
  const find = (key: keyof typeof COLUMNS): number =>
    COLUMNS[key].map((name) => titles.findIndex((title) => plain(title) === name)).find((index) => index >= 0) ?? -1;
  const named = { service: find("service"), replica: find("replica"), resource: find("resource") };
  if (named.service < 0) throw fault(`it has no service column. ${LAYOUT}`, line);
  const samples = [...titles.keys()].filter((column) => /^[st]?\d/.test(plain(titles[column]!)));
  const stepOf = (column: number): number => Number(/^s(\d+)$/.exec(plain(titles[column]!))?.[1]);
  if (samples.every((column) => stepOf(column) >= 0)) samples.sort((a, b) => stepOf(a) - stepOf(b));
  if (samples.length < 2 || samples.length > TRACE_LIMITS.steps)
    throw fault(`it needs from 2 to ${TRACE_LIMITS.steps} sample columns, named s0, s1 and so on`, line);
  return { ...named, cpu: find("cpu"), memory: find("memory"), samples, titles };
}

/** Whether commas are decimal marks. 1,234 could be either, so other samples or semicolons must settle it. */
function hasDecimalCommas(rows: readonly Row[], { samples }: Columns, delimiter: string): boolean {
  const some = (pattern: RegExp): boolean =>
    rows.some(({ cells }) => samples.some((at) => pattern.test(cells[at] ?? "")));
  if (some(/^0\.|\.(\d{1,2}|\d{4,})%?$/)) return false;
  return some(/^0,|,(\d{1,2}|\d{4,})%?$/) || (delimiter === ";" && !some(/\./));
}

function numberIn(cell: string, decimalCommas: boolean): number | undefined {
  const bare = cell.replace(/\s*%$|(?<=\d)[\s'](?=\d{3}\b)/g, "");
  if (!decimalCommas) return parseNumber(/^[1-9]\d{0,2}(,\d{3})+\.\d+$/.test(bare) ? bare.replaceAll(",", "") : bare);
  return parseNumber(bare.replace(/\.(?=\d{3}\b)/g, "").replace(",", "."));
}

function seriesOf(row: Row, resource: Resource, columns: Columns, decimalCommas: boolean, fault: Fault): Float32Array {
  const { cells, line } = row;
  const amount = (column: number): number => {
    const cell = cells[column] ?? "";
    const value = numberIn(cell, decimalCommas);
    if (value !== undefined && value >= 0 && value < 1e18) return value;
    throw fault(`${columns.titles[column]} is "${cell.slice(0, 20)}". Write a number from 0, such as 1234.5`, line);
  };
  if (cells.length <= Math.max(...columns.samples) || cells.slice(columns.titles.length).some((cell) => cell !== ""))
    throw fault(`it has ${cells.length} cells and the header ${columns.titles.length}. Make them agree`, line);
  const scale = columns[resource] < 0 ? 1 : amount(columns[resource]) / 100;
  let last = 0;
  return Float32Array.from(columns.samples, (column) =>
    /^(|-|n\/?a|#n\/a|nan|null|none)$/i.test(cells[column]!) ? last : (last = scale * amount(column)),
  );
}

/** A load trace: one row for each replica and resource, and one column for each step. docs/compare.md has the format. */
export function parseTrace(text: string, subject = "The trace"): Replica[] {
  const fault: Fault = (cause, line) =>
    new UserError(`${subject} cannot be used${line ? ` at line ${line}` : ""}: ${cause}.`);
  const { rows: all, delimiter } = rowsOf(text, fault);
  const columns = columnsOf(all[0]!, fault);
  const resourceOf = ({ cells }: Row): Resource | undefined => RESOURCE_WORDS.get(plain(cells[columns.resource] ?? ""));
  const rows = all.slice(1).filter(resourceOf);
  const decimalCommas = hasDecimalCommas(rows, columns, delimiter);
  const groups = groupBy(rows, ({ cells }) => JSON.stringify([cells[columns.service], cells[columns.replica]]));
  if (groups.size === 0) throw fault(`it has no rows of load. ${LAYOUT}`);
  if (groups.size > TRACE_LIMITS.replicas) throw fault(`it has over ${TRACE_LIMITS.replicas} replicas. Keep fewer`);

  const slots = new Map<string, number>();
  return [...groups.values()].map((group) => {
    const { cells, line } = group[0]!;
    const service = cells[columns.service];
    if (!service) throw fault("it names no service. Fill that cell in", line);
    const series = (resource: Resource): Float32Array | undefined => {
      const [row, twice] = group.filter((each) => resourceOf(each) === resource);
      if (twice) throw fault(`it repeats line ${row!.line}. Give each replica its own number`, twice.line);
      return row && seriesOf(row, resource, columns, decimalCommas, fault);
    };
    const cpu = series("cpu");
    if (!cpu) throw fault("this replica has no cpu row. Add one", line);
    slots.set(service, (slots.get(service) ?? 0) + 1);
    return { service, slot: slots.get(service)!, cpu, memory: series("memory") ?? new Float32Array(cpu.length) };
  });
}

export function readTrace(path: string): Replica[] {
  return parseTrace(readText(path, "trace", TRACE_LIMITS.bytes), `The trace ${path}`);
}
