import { type JSONPath, type JSONVisitor, parse, printParseErrorCode, visit } from "jsonc-parser";
import { UserError } from "./errors.js";
import { folded } from "./text.js";
import { pathText } from "./validate.js";

export type JsonLimits = {
  /** In the whole file, lists and objects included. */
  values: number;
  /** In the top level's lists of these names. */
  lists?: Record<string, number>;
};

const MOST_DEPTH = 32;
const MOST_ENTRIES = 100_000;
const AS_PEOPLE_WRITE = { allowTrailingComma: true };

const count = (amount: number): string => amount.toLocaleString("en");

/** A list or object that is being read. */
type Open = { entries: number; most: number; keys?: Set<string> };

/** Finds the first fault without building anything, so that a file past a limit costs no memory. */
function check(text: string, subject: string, cure: string, { values, lists = {} }: JsonLimits): void {
  const open: Open[] = [];
  let seen = 0;
  const refuse = (fault: string, line: number, advice = cure): never => {
    throw new UserError(`${subject} ${fault} at line ${line + 1}. ${advice}`);
  };
  const onValue = (line: number, path: () => JSONPath): void => {
    if (++seen > values) refuse(`passes the limit of ${count(values)} values`, line, "Use a smaller one.");
    const holder = open.at(-1);
    if (holder && ++holder.entries > holder.most) {
      const place = pathText(path().slice(0, -1)).slice(0, 80) || "its top level";
      refuse(`passes the limit of ${count(holder.most)} entries in ${place}`, line, "Use a smaller one.");
    }
  };
  const onBegin = (line: number, path: () => JSONPath, keys?: Set<string>): void => {
    onValue(line, path);
    if (open.length >= MOST_DEPTH) refuse(`is nested over ${MOST_DEPTH} deep`, line);
    const name = open.length === 1 ? folded(String(path()[0])) : "";
    open.push({ entries: 0, most: Object.hasOwn(lists, name) ? lists[name]! : MOST_ENTRIES, keys });
  };
  const visitor: JSONVisitor = {
    onObjectBegin: (_offset, _length, line, _column, path) => onBegin(line, path, new Set()),
    onArrayBegin: (_offset, _length, line, _column, path) => onBegin(line, path),
    onLiteralValue: (_value, _offset, _length, line, _column, path) => onValue(line, path),
    onObjectEnd: () => void open.pop(),
    onArrayEnd: () => void open.pop(),
    onObjectProperty: (key, _offset, _length, line, _column, path) => {
      const keys = open.at(-1)!.keys!;
      if (keys.has(key)) refuse(`gives ${pathText([...path(), key]).slice(0, 80)} a second time`, line, "Keep one.");
      keys.add(key);
    },
    onError: (code, offset, _length, line, column) => {
      const words = printParseErrorCode(code).replace(/\B(?=[A-Z])/g, " ");
      const cause = offset >= text.length ? "it ends too soon" : words.toLowerCase();
      throw new UserError(`${subject} is not valid JSON at line ${line + 1}, column ${column + 1}: ${cause}. ${cure}`);
    },
  };
  visit(text, visitor, AS_PEOPLE_WRITE);
}

/** JSON, which may have comments and trailing commas, but no key twice. An error quotes no value, which may be secret. */
export function parseJson(text: string, subject: string, cure: string, limits: JsonLimits): unknown {
  if (text.trim() === "") throw new UserError(`${subject} is empty. ${cure}`);
  check(text, subject, cure, limits);
  return parse(text, undefined, AS_PEOPLE_WRITE);
}

/** The line of the value at `path`, or of the nearest thing around it that is there. Keys may be in any spelling. */
export function lineOf(text: string, path: readonly PropertyKey[]): number {
  const wanted = path.map((key) => folded(String(key)));
  let found = 0;
  const onValue = (_offset: number, _length: number, line: number, _column: number, at: () => JSONPath): void => {
    if (at().every((key, depth) => folded(String(key)) === wanted[depth])) found = line;
  };
  const onLiteralValue: JSONVisitor["onLiteralValue"] = (_value, ...place) => onValue(...place);
  visit(text, { onObjectBegin: onValue, onArrayBegin: onValue, onLiteralValue }, AS_PEOPLE_WRITE);
  return found + 1;
}
