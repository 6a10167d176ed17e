import { plural } from "../../../base/text.js";
import type { Resource } from "../../../cluster/snapshot.js";
import type { Columns } from "./columns.js";
import type { LoadRow } from "./load-rows.js";
import type { Numbers } from "./numbers.js";
import { quoted, type Reading } from "./reading.js";

const GAP = /^(|[-–—]|n\/?a|#n\/a|nan|null|none)$/i;
const EXAMPLES: Record<Resource, string> = { cpu: "cpu (cores)", memory: "memory (MiB)" };

type Scale = "in a known unit" | "in percent" | "without a unit";

/** Turns one resource's rows into series in one unit: cores or MiB, where the file tells. */
export class SeriesReader {
  private first?: { scale: Scale; line: number };
  private gaps = 0;
  private ofSize = 0;
  private overSize = 0;

  constructor(
    private readonly resource: Resource,
    private readonly columns: Columns,
    private readonly numbers: Numbers,
    private readonly reading: Reading,
  ) {}

  /** Whether its rows are in percent of nothing known, or in no unit at all. */
  get isUnitless(): boolean {
    return this.first !== undefined && this.first.scale !== "in a known unit";
  }

  private amount(cell: string, column: number, line: number): number {
    const value = this.numbers.valueOf(cell);
    if (value !== undefined && value >= 0 && value < 1e18) return value;
    const unit = /\d\s?\p{L}+$/u.test(cell.slice(-20))
      ? `, and put its unit in the resource, as in ${EXAMPLES[this.resource]}`
      : "";
    const title = this.columns.titles[column]!.slice(0, 40);
    throw this.reading.fault(`${title} is ${quoted(cell)}. Write a number from 0, such as 1234.5${unit}`, line);
  }

  private scaleOf({ line, label, unit, size, samples }: LoadRow): { scale: Scale; factor: number; ofSize?: true } {
    const { fault } = this.reading;
    const hasPercent = samples.includes("%");
    if (typeof unit === "number") {
      if (hasPercent) throw fault(`${quoted(label)} has samples in percent. Remove the unit or the % signs`, line);
      return { scale: "in a known unit", factor: unit };
    }
    const sizes = this.columns.sizes[this.resource];
    if (sizes)
      return {
        scale: "in a known unit",
        factor: (this.amount(size, sizes.column, line) * sizes.unit) / 100,
        ofSize: true,
      };
    if (hasPercent && !unit && samples.split("\n").some((cell) => /[1-9]/.test(cell) && !cell.endsWith("%")))
      throw fault("only some samples have a % sign, so 0.5 could be 0.5% or 50%. Write them all one way", line);
    return { scale: hasPercent || unit ? "in percent" : "without a unit", factor: 1 };
  }

  read(row: LoadRow): Float32Array {
    const { line } = row;
    const { scale, factor, ofSize } = this.scaleOf(row);
    const series = new Float32Array(this.columns.samples.length);
    let last = 0;
    row.samples.split("\n").forEach((cell, step) => {
      if (GAP.test(cell)) this.gaps++;
      else last = this.amount(cell, this.columns.samples[step]!, line);
      series[step] = factor * last;
      if (ofSize) this.ofSize++;
      if (ofSize && last > 100) this.overSize++;
    });
    // Zero is the same in every unit.
    if (series.every((load) => load === 0)) return series;
    this.first ??= { scale, line };
    if (scale !== this.first.scale)
      throw this.reading.fault(
        `its ${this.resource} is ${scale}, and that of line ${this.first.line} is ${this.first.scale}. ` +
          `Give every such row a unit, as in ${EXAMPLES[this.resource]}`,
        line,
      );
    return series;
  }

  finish(): void {
    const { resource, reading } = this;
    if (this.gaps > 0)
      reading.note(
        `The ${resource} rows lack ${plural(this.gaps, "sample")}. A gap repeats the sample before, or is 0 at the start.`,
      );
    if (this.ofSize === 0) return;
    const title = quoted(this.columns.titles[this.columns.sizes[resource]!.column]!);
    // CPU is different: docker stats counts 100% for each core.
    if (resource === "memory" && this.overSize > this.ofSize / 2)
      throw reading.fault(
        `beside the column ${title}, samples are percentages of it, but most are over 100. ` +
          `If they are amounts, remove the column or name their unit, as in ${EXAMPLES.memory}`,
      );
    reading.note(`The ${resource} samples were read as percentages of the column ${title}.`);
  }
}
