import { nameKey } from "../../../base/names.js";
import { isGarbled, nameList, plural } from "../../../base/text.js";
import type { Resource } from "../../../cluster/snapshot.js";
import type { Columns } from "./columns.js";
import type { Numbers } from "./numbers.js";
import { quoted, type Reading, type Row, TRACE_LIMITS } from "./reading.js";
import { type Measure, measureOf } from "./resources.js";

const TOTAL = /^((grand |sub)?totals?|sum|average|mean):?$/i;

/** A row of load, with its samples oldest first. They are one string, a line each, which takes far less memory. */
export type LoadRow = { line: number; label: string; unit: Measure["unit"]; size: string; samples: string };
export type ReplicaRows = { service: string; replica: string; line: number } & Partial<Record<Resource, LoadRow>>;

/** Sorts the rows below the header by replica, and accounts for each one that is not load. */
export class LoadRows {
  private readonly replicas = new Map<string, ReplicaRows>();
  private readonly services = new Map<string, string>();
  /** By resource and replica: a row that may be its load, such as `memory_peak`. */
  private readonly doubts = new Map<string, { resource: Resource; key: string; label: string; line: number }>();
  private readonly otherResources = new Set<string>();
  private readonly otherLines: string[] = [];
  private otherRows = 0;

  constructor(
    readonly columns: Columns,
    private readonly numbers: Numbers,
    private readonly reading: Reading,
  ) {}

  add(row: Row): void {
    const { cells, line } = row;
    const cell = (key: "service" | "replica" | "resource" | "unit"): string => cells[this.columns[key]] ?? "";
    if (this.isHeader(row)) return;
    const isTotal = (cell("replica") === "" || cell("resource") === "") && TOTAL.test(cell("service") || cells[0]!);
    const hasSamples = this.columns.samples.some((column) => /\d/.test(cells[column] ?? ""));
    if (isTotal || (cell("resource") === "" && !hasSamples)) {
      this.otherLines.push(`line ${line}`);
      return;
    }
    if (cell("resource") === "") throw this.reading.fault("it names no resource. Write cpu or memory there", line);
    const label = `${cell("resource")} ${cell("unit")}`.trim();
    const measure = measureOf(label);
    const key = JSON.stringify([nameKey(cell("service")), nameKey(cell("replica"))]);
    if (measure?.certain) return this.addLoad(row, key, label, measure);
    if (measure) this.doubts.set(measure.resource + key, { resource: measure.resource, key, label, line });
    this.otherResources.add(quoted(cell("resource")));
    this.otherRows++;
  }

  /** Files that were joined repeat the header. */
  private isHeader({ cells, line }: Row): boolean {
    const { titles, resource } = this.columns;
    if (nameKey(cells[resource] ?? "") !== nameKey(titles[resource]!)) return false;
    if (titles.every((title, column) => nameKey(title) === nameKey(cells[column] ?? ""))) return true;
    throw this.reading.fault("this is a second header, with other columns. Keep one table in a file", line);
  }

  private checkWidth({ cells, line }: Row): void {
    const { titles, samples } = this.columns;
    if (samples.some((column) => column >= cells.length) || cells.slice(titles.length).some((cell) => cell !== ""))
      throw this.reading.fault(
        `it has ${cells.length} cells and the header ${titles.length}. Make them agree` +
          (cells.length > titles.length ? ', and put a number with a comma in quotation marks, as "1,300"' : ""),
        line,
      );
    // An untitled column before the samples is a row number, as pandas writes one.
    const start = samples.reduce((least, column) => Math.min(least, column));
    const untitled = cells.findIndex((cell, column) => column > start && cell !== "" && titles[column] === "");
    if (untitled >= 0)
      throw this.reading.fault(`column ${untitled + 1} has a value but no title. Name it, or remove it`, line);
  }

  private addLoad(row: Row, key: string, label: string, { resource, unit }: Measure): void {
    const { cells, line } = row;
    const { fault } = this.reading;
    const spelling = cells[this.columns.service];
    if (!spelling) throw fault("it names no service. Fill that cell in", line);
    this.checkWidth(row);
    const service = this.services.get(nameKey(spelling)) ?? spelling;
    this.services.set(nameKey(spelling), service);
    const replica = this.replicas.get(key) ?? { service, replica: cells[this.columns.replica] ?? "", line };
    if (this.replicas.set(key, replica).size > TRACE_LIMITS.replicas)
      throw fault(`it has over ${TRACE_LIMITS.replicas} replicas. Keep fewer`);
    const earlier = replica[resource];
    if (earlier)
      throw fault(`it repeats line ${earlier.line}. Give each replica its own number, and one ${resource} row`, line);
    const size = cells[this.columns.sizes[resource]?.column ?? -1] ?? "";
    const samples = this.columns.samples.map((column) => cells[column]!);
    for (const cell of [size, ...samples]) this.numbers.see(cell, line);
    replica[resource] = { line, label, unit, size, samples: samples.join("\n") };
  }

  finish(): ReplicaRows[] {
    const { fault, note } = this.reading;
    for (const { resource, key, label, line } of this.doubts.values())
      if (!this.replicas.get(key)?.[resource])
        throw fault(`${quoted(label)} may be this replica's load. Write ${resource} if it is, or remove the row`, line);
    if (this.otherRows > 0)
      note(
        `Only cpu and memory are replayed, which leaves out ${plural(this.otherRows, "row")} ` +
          `of ${nameList([...this.otherResources])}.`,
      );
    if (this.otherLines.length > 0) note(`Totals and remarks were passed over: ${nameList(this.otherLines)}.`);
    const garbled = [...this.services.values()].find(isGarbled);
    if (garbled)
      note(`The name ${quoted(garbled)} is not UTF-8, so it may pass for a similar one. Save the file as UTF-8.`);
    return [...this.replicas.values()];
  }
}
