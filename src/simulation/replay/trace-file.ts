import { UserError } from "../../base/errors.js";
import { readText } from "../../base/files.js";
import { plural } from "../../base/text.js";
import { type Resource, RESOURCES } from "../../cluster/snapshot.js";
import type { Replica } from "./scenario.js";
import { columnsOf } from "./trace/columns.js";
import { LoadRows } from "./trace/load-rows.js";
import { Numbers } from "./trace/numbers.js";
import { LAYOUT, quoted, type Reading, TRACE_LIMITS } from "./trace/reading.js";
import { eachRow, findTable } from "./trace/rows.js";
import { SeriesReader } from "./trace/series.js";

export type Trace = {
  replicas: Replica[];
  /** In milliseconds, if the samples' titles are times. */
  step?: number;
  /** For the user: what was passed over, filled in or put in order. */
  notes: string[];
  /** The resources that are not known in cores and MiB. */
  unitless: Resource[];
  /** The replicas whose memory is 0 because they have no such row. */
  withoutMemory: Set<Replica>;
};

/** A load trace: one row for each replica and resource, and one column for each step. docs/guides/compare.md has the format. */
export function parseTrace(text: string, subject = "The trace", isMemoryCounted = true): Trace {
  const notes: string[] = [];
  const reading: Reading = {
    fault: (cause, line) => new UserError(`${subject} cannot be used${line ? ` at line ${line}` : ""}: ${cause}.`),
    note: (note) => notes.push(note),
  };
  const table = findTable(text, reading);
  const numbers = new Numbers();
  let rows: LoadRows | undefined;
  eachRow(table, reading, (row) => {
    if (rows) rows.add(row);
    else rows = new LoadRows(columnsOf(row, reading), numbers, reading);
  });
  const found = rows?.finish() ?? [];
  if (!rows || found.length === 0) throw reading.fault(`it has no rows of load. ${LAYOUT}`);
  numbers.settle(table.delimiter, reading);

  const cpus = new SeriesReader("cpu", rows.columns, numbers, reading);
  const memories = new SeriesReader("memory", rows.columns, numbers, reading);
  const slots = new Map<string, number>();
  const replicas = found.map(({ service, replica, line, ...load }) => {
    if (!load.cpu)
      throw reading.fault(
        `this replica has no cpu row. Add one for ${quoted(`${service} ${replica}`.trim())}, or spell its rows alike`,
        line,
      );
    slots.set(service, (slots.get(service) ?? 0) + 1);
    const cpu = cpus.read(load.cpu);
    const memory = load.memory ? memories.read(load.memory) : new Float32Array(cpu.length);
    return { service, slot: slots.get(service)!, cpu, memory };
  });
  cpus.finish();
  memories.finish();
  const without = found.filter(({ memory }) => !memory);
  if (without.length > 0 && isMemoryCounted)
    notes.push(
      `Memory counts as 0 for ${plural(without.length, "replica")} with no memory row, as at line ${without[0]!.line}.`,
    );
  const unitless = RESOURCES.filter((resource) => (resource === "cpu" ? cpus : memories).isUnitless);
  const withoutMemory = new Set(replicas.filter((_, index) => !found[index]!.memory));
  return { replicas, step: rows.columns.step, notes, unitless, withoutMemory };
}

/** `isMemoryCounted` is false for a reader that treats memory without a row as unknown. */
export function readTrace(path: string, { isMemoryCounted = true } = {}): Trace {
  return parseTrace(readText(path, "trace", TRACE_LIMITS.bytes), `The trace ${path}`, isMemoryCounted);
}
