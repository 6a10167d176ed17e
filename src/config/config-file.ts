import { dirname } from "node:path";
import type { z } from "zod";
import { UserError } from "../base/errors.js";
import { folded, nameList, suggestion } from "../base/text.js";
import { pathText } from "../base/validate.js";
import { entryOf, sectionOf, SETTING_KEYS } from "./keys.js";
import { userPath } from "./paths.js";
import { asWebhookList } from "./sections/notify.js";
import { settingsSchema } from "./settings.js";
import { type Path, readYaml } from "./yaml-file.js";

export type Tree = Record<string, unknown>;

export type ConfigFile = {
  values: Tree;
  /** "PATH, line N", for the setting at `path`. */
  locate: (path: readonly PropertyKey[]) => string;
};

function isTree(value: unknown): value is Tree {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function keyAdvice(key: string, shape: z.ZodRawShape): string {
  const elsewhere = SETTING_KEYS.find((known) => folded(known.split(".").at(-1)!) === folded(key));
  if (elsewhere !== undefined) return ` Did you mean ${elsewhere}? Check the indentation.`;
  return suggestion(key, Object.keys(shape)) || ` Use one of ${Object.keys(shape).join(", ")}.`;
}

/** Reads a YAML config. `max-moves`, `max_moves` and `MaxMoves` all become `maxMoves`; a key with no value is unset. */
export function readConfigFile(file: string): ConfigFile {
  const { content, placeOf } = readYaml(file, "config");
  const lines = new Map<string, number>();
  const at = (line?: number): string => `${file}${line === undefined ? "" : `, line ${line}`}`;
  // What an alias brings has no place of its own.
  const lineOf = (written: Path): number | undefined =>
    placeOf(written)?.line ?? (written.length > 0 ? lineOf(written.slice(0, -1)) : undefined);

  function tidy(value: unknown, schema: z.core.$ZodType, written: Path, path: Path): unknown {
    const line = lineOf(written);
    if (line !== undefined) lines.set(pathText(path), line);
    const entry = entryOf(schema);
    const entries = pathText(path) === "notify" ? asWebhookList(value) : value;
    if (entry && Array.isArray(entries))
      return entries.map((item, index) => tidy(item, entry, [...written, index], [...path, index]));
    // YAML parts [Sat,Sun 02:00-05:00] at the comma, which would open all of Saturday.
    if (path.at(-1) === "windows" && Array.isArray(value) && placeOf(written)?.isBareList) return value.join();
    const shape = sectionOf(schema);
    if (!shape) return value;
    if (!isTree(value))
      throw new UserError(
        `In ${at(line)}: ${pathText(path) || "the config"} must hold "key: value" lines. Its keys are ${nameList(Object.keys(shape), 8)}.`,
      );
    const tidied: Tree = {};
    for (const [key, inner] of Object.entries(value)) {
      const known = Object.keys(shape).find((candidate) => folded(candidate) === folded(key));
      const where = at(lineOf([...written, key]));
      // As in stack files, x- keys hold anchors.
      if (known === undefined && key.startsWith("x-")) continue;
      // Without a space after "url:", the address is part of the key.
      if (known === undefined && !/^[\w-]*$/.test(key) && path[0] === "notify")
        throw new UserError(`In ${where}: ${pathText(path)} has an unknown key. Write "url: ADDRESS", with the space.`);
      if (known === undefined)
        throw new UserError(`In ${where}: unknown setting ${pathText([...path, key])}.${keyAdvice(key, shape)}`);
      if (known in tidied) throw new UserError(`In ${where}: ${pathText([...path, known])} is set twice. Keep one.`);
      if (inner !== null) tidied[known] = tidy(inner, shape[known]!, [...written, key], [...path, known]);
    }
    return tidied;
  }

  const values = tidy(content, settingsSchema, [], []) as Tree;
  for (const key of ["dataDir", "secretsDir"])
    if (typeof values[key] === "string") values[key] = userPath(values[key], dirname(file));
  for (const webhook of (values.notify ?? []) as Tree[])
    if (typeof webhook.urlFile === "string" && !webhook.urlFile.includes(":/"))
      webhook.urlFile = userPath(webhook.urlFile, dirname(file));
  return { values, locate: (path) => at(lines.get(pathText(path))) };
}
