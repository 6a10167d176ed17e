import { parseNumber } from "../../../base/validate.js";
import { quoted, type Reading } from "./reading.js";

type Mark = "." | ",";

/** 1.024 and 1,300 may have a decimal mark or a thousands mark. No other number has two meanings. */
const TWO_MEANINGS = /^\+?[1-9]\d{0,2}([.,])\d{3}$/;
/** By decimal mark. India groups by two digits, after the first three. */
const GROUPED: Record<Mark, RegExp> = {
  ".": /^\+?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$/,
  ",": /^\+?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$/,
};

/** Without a percent sign, and without the spaces or apostrophes that some countries put between thousands. */
function bare(cell: string): string {
  return /[%\s'’]/.test(cell) ? cell.replace(/\s?%$|(?<=\d)[\s'’](?=\d{3}\b)/g, "") : cell;
}

function valueWith(mark: Mark, text: string): number | undefined {
  const thousands = mark === "." ? "," : ".";
  if (text.includes(thousands) && !GROUPED[mark].test(text)) return undefined;
  const digits = text.includes(thousands) ? text.replaceAll(thousands, "") : text;
  return parseNumber(mark === "," ? digits.replace(",", ".") : digits);
}

/** Reads a file's numbers. It must `see` them all first, since the others settle what 1,300 means. */
export class Numbers {
  private readonly marks = new Set<Mark>();
  private readonly doubts = new Map<Mark, { cell: string; line: number }>();
  private hasWhole = false;
  private mark: Mark = ".";

  see(cell: string, line: number): void {
    if (cell.length > 64) return;
    if (!cell.includes(",") && !cell.includes(".")) {
      this.hasWhole ||= /[1-9]/.test(cell);
      return;
    }
    const text = bare(cell);
    const doubt = TWO_MEANINGS.exec(text)?.[1] as Mark | undefined;
    if (doubt) this.doubts.set(doubt, this.doubts.get(doubt) ?? { cell: text, line });
    else if (valueWith(".", text) !== undefined) this.marks.add(".");
    else if (valueWith(",", text) !== undefined) this.marks.add(",");
  }

  settle(delimiter: string, { fault, note }: Reading): void {
    const [first] = this.doubts;
    if (!first) return;
    const [doubt, { cell, line }] = first;
    const [shown, other] = this.marks;
    if (shown && !other) this.mark = shown;
    else if (!shown && delimiter === ",") {
      const grouped = this.doubts.get(",")?.cell;
      if (grouped)
        note(`Commas in numbers were read as thousands marks, so ${grouped} is ${grouped.replace(",", "")}.`);
    }
    // If every number is written this way, the other reading only scales them all, which the replay undoes.
    else if (!shown && !this.hasWhole && this.doubts.size === 1) this.mark = doubt;
    else
      throw fault(
        `${quoted(cell)} may have a decimal mark or a thousands mark, and the other numbers do not settle it. ` +
          `Write ${cell.replace(doubt, "")} or ${cell}0, and use one decimal mark throughout`,
        line,
      );
  }

  valueOf(cell: string): number | undefined {
    if (cell.length > 64) return undefined;
    const text = bare(cell);
    return valueWith(this.mark, text) ?? valueWith(this.mark === "." ? "," : ".", text);
  }
}
