import { createInterface } from "node:readline/promises";
import { UserError } from "../base/errors.js";
import { printable, safeJson } from "../base/text.js";

/** Data goes to stdout, and everything else to stderr. Names from a cluster are made harmless here, on the way out. */

export function print(lines: readonly string[], stream: NodeJS.WriteStream = process.stdout): void {
  stream.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

export function printJson(data: unknown): void {
  process.stdout.write(`${safeJson(data, 2)}\n`);
}

export function printResult(format: "table" | "json", data: unknown, lines: readonly string[]): void {
  if (format === "json") printJson(data);
  else print(lines);
}

export function note(line: string): void {
  print([line], process.stderr);
}

export function isAttended(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Progress, for a person only: cron mails whatever is written. */
export function progress(line: string): void {
  if (process.stderr.isTTY) note(line);
}

export function terminalWidth(): number {
  return process.stdout.columns || Number(process.env.COLUMNS) || Infinity;
}

/** Anything but yes is no, and so is the end of input. */
export async function confirm(question: string): Promise<boolean> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
  const answer = await Promise.race([prompt.question(`${printable(question)} [y/N] `).catch(() => ""), closed]);
  prompt.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Shows what is about to happen, and fails unless a person agrees to it. */
export async function askFirst(preview: readonly string[], question: string): Promise<void> {
  if (!isAttended()) throw new UserError("There is no terminal to ask on. Add --yes to go ahead without asking.");
  print(preview, process.stderr);
  if (!(await confirm(question))) throw new UserError("Nothing was changed.");
}
