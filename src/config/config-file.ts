import { dirname } from "node:path";
import { isNode, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { messageOf, UserError } from "../base/errors.js";
import { readText } from "../base/files.js";
import { folded, suggestion } from "../base/text.js";
import { pathText } from "../base/validate.js";
import { entryOf, sectionOf, SETTING_KEYS } from "./keys.js";
import { userPath } from "./paths.js";
import { settingsSchema } from "./settings.js";

const MOST_BYTES = 1024 ** 2;
const MOST_ALIASES = 1000;

type Path = (string | number)[];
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
  const lineCounter = new LineCounter();
  const text = readText(file, "config", MOST_BYTES).replace(/^[ \u00a0]+/gm, (indent) => " ".repeat(indent.length));
  const lines = new Map<string, number>();
  const at = (line?: number): string => `${file}${line === undefined ? "" : `, line ${line}`}`;
  const malformed = (fault: string, line?: number): UserError =>
    new UserError(`The config ${at(line)}${line === undefined ? "" : ","} is not valid YAML: ${fault}. Correct it.`);

  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const [error] = document.errors;
  if (error) throw malformed(error.message.split("\n")[0]!, lineCounter.linePos(error.pos[0]).line);

  const lineOf = (written: Path): number | undefined => {
    const node = document.getIn(written, true);
    return isNode(node) && node.range ? lineCounter.linePos(node.range[0]).line : undefined;
  };

  function tidy(value: unknown, schema: z.core.$ZodType, written: Path, path: Path): unknown {
    const line = lineOf(written);
    if (line !== undefined) lines.set(pathText(path), line);
    const entry = entryOf(schema);
    if (entry && Array.isArray(value))
      return value.map((item, index) => tidy(item, entry, [...written, index], [...path, index]));
    const shape = sectionOf(schema);
    if (!shape) return value;
    if (!isTree(value))
      throw new UserError(
        `In ${at(line)}: ${pathText(path) || "the config"} must hold "key: value" lines. Correct it.`,
      );
    const tidied: Tree = {};
    for (const [key, inner] of Object.entries(value)) {
      const known = Object.keys(shape).find((candidate) => folded(candidate) === folded(key));
      const where = at(lineOf([...written, key]));
      // As in stack files, x- keys hold anchors.
      if (known === undefined && key.startsWith("x-")) continue;
      if (known === undefined)
        throw new UserError(`In ${where}: unknown setting ${pathText([...path, key])}.${keyAdvice(key, shape)}`);
      if (known in tidied) throw new UserError(`In ${where}: ${pathText([...path, known])} is set twice. Keep one.`);
      if (inner !== null) tidied[known] = tidy(inner, shape[known]!, [...written, key], [...path, known]);
    }
    return tidied;
  }

  let written: unknown;
  try {
    written = document.toJS({ maxAliasCount: MOST_ALIASES }) ?? {};
  } catch (fault) {
    throw malformed(messageOf(fault));
  }
  const values = tidy(written, settingsSchema, [], []) as Tree;
  for (const key of ["dataDir", "secretsDir"])
    if (typeof values[key] === "string") values[key] = userPath(values[key], dirname(file));
  return { values, locate: (path) => at(lines.get(pathText(path))) };
}
