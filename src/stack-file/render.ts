import { stringify } from "yaml";
import type { Patch } from "./resources.js";

/** New text for a mapping. Its keys are plain words, or `<<` with an alias. */
export type Style = { step: number; isJson?: boolean };

/** Docker wants every resource as a string, so a number needs quotes. */
export function scalarText(value: string, { isJson }: Style): string {
  return value.startsWith("*") || (!isJson && /[KMG]$/.test(value)) ? value : `"${value}"`;
}

export function blockLines(patch: Patch, indent: number, style: Style): string[] {
  return [...patch].flatMap(([key, value]) => {
    const head = `${" ".repeat(indent)}${key}:`;
    return typeof value === "string"
      ? [`${head} ${scalarText(value, style)}`]
      : [head, ...blockLines(value, indent + style.step, style)];
  });
}

/** Entries in flow style, without the braces around them. */
export function flowEntries(patch: Patch, style: Style): string {
  return [...patch]
    .map(([key, value]) => {
      const text = typeof value === "string" ? scalarText(value, style) : `{ ${flowEntries(value, style)} }`;
      return `${style.isJson && key !== "<<" ? `"${key}"` : key}: ${text}`;
    })
    .join(", ");
}

/** A name as a key or a value. Docker reads YAML 1.1, in which `no` and `010` are not strings. */
export function nameText(name: string): string {
  return /^[\w.-]+$/.test(name) ? stringify(name, { version: "1.1" }).trim() : JSON.stringify(name);
}
