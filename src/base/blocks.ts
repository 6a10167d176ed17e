/** An answer as plain data, which the terminal and the dashboard each lay out in their own way. */

/** `prose` names the columns that hold sentences. */
export type TableBlock = { columns: string[]; rows: string[][]; prose?: string[] };
export type Block = { text: string } | { lead: string; command: string } | TableBlock;

export function prose(...lines: (string | false | undefined)[]): Block[] {
  return lines.flatMap((text) => (text ? { text } : []));
}

/** Nothing, for no rows. */
export function tableOf(columns: string[], rows: string[][], sentences: string[] = []): Block[] {
  return rows.length === 0 ? [] : [{ columns, rows, prose: sentences }];
}
