import {
  CST,
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  Lexer,
  LineCounter,
  type Pair,
  parseAllDocuments,
} from "yaml";
import { messageOf, UserError } from "../base/errors.js";
import { readText } from "../base/files.js";
import { GARBLED, isGarbled } from "../base/text.js";
import { pathText } from "../base/validate.js";

export const YAML_LIMITS = { bytes: 1024 ** 2, items: 50_000, aliases: 1000, depth: 32 };

export type Path = (string | number)[];

/** Where a value was written. `isBareList` is a list in brackets with nothing in quotes, whose commas may mean either. */
export type Place = { line: number; isBareList: boolean };

export type YamlFile = {
  /** Every scalar is text or null, so `010` and `no` reach each setting as they were written. */
  content: unknown;
  placeOf: (path: Path) => Place | undefined;
};

type Refuse = (fault: string, offset?: number) => never;

const NO_BREAK_SPACES = /[\u00a0\u2007\u202f]/g;
const BARE_STAR = /(?:^\s*-\s|:\s|[[,])\s*(\*[^,\]}#]*)/;
const ITEMS =
  /^(scalar|.*-quoted-scalar|alias|anchor|tag|seq-item-ind|explicit-key-ind|map-value-ind|comma|flow-.*-start|doc-.*|directive-line)$/;

/** Counts with the lexer alone, which builds nothing. A colon or a comma may stand for a value that is left empty. */
function passedLimit(text: string): string | undefined {
  let [marks, scalars, aliases, depth] = [0, 0, 0, 0];
  for (const token of new Lexer().lex(text)) {
    const type = CST.tokenType(token) ?? "";
    if (type.endsWith("scalar")) scalars++;
    else if (ITEMS.test(type)) marks++;
    if (Math.max(scalars, marks) > YAML_LIMITS.items)
      return `${YAML_LIMITS.items.toLocaleString("en")} keys and values`;
    if (type === "alias" && ++aliases > YAML_LIMITS.aliases)
      return `${YAML_LIMITS.aliases.toLocaleString("en")} aliases`;
    if (/^flow-(seq|map)-/.test(type)) depth = Math.max(0, depth + (type.endsWith("start") ? 1 : -1));
    if (depth > YAML_LIMITS.depth) return `${YAML_LIMITS.depth} levels of nesting`;
  }
  return undefined;
}

/** Notes where each value is, and refuses what the parser lets through. Its own check of keys takes quadratic time. */
function survey(document: Document, lineAt: (offset: number) => number, refuse: Refuse): Map<string, Place> {
  const places = new Map<string, Place>();
  const anchors = new Set<string>();
  const visitPair = ({ key, value }: Pair, path: Path, keys: Set<string>): void => {
    const start = isNode(key) ? key.range?.[0] : undefined;
    if (!isScalar(key)) return refuse("a key must be plain text", start);
    const name = String(key.source);
    if (keys.has(name)) refuse(`${pathText([...path, name]).slice(0, 80)} is set twice`, start);
    keys.add(name);
    checkText(name, start);
    visit(value, [...path, name], start);
  };
  const checkText = (text: string, start?: number): void => {
    if (isGarbled(text)) refuse(`it ${GARBLED}`, start);
    if (/^[“”„‘’].*[“”‘’]$/.test(text))
      // A webhook's address is a secret.
      refuse(
        `${text.includes("/") ? "a value" : text.slice(0, 40)} has curly quotes, where YAML needs straight ones`,
        start,
      );
  };
  const visit = (node: unknown, path: Path, keyStart?: number): void => {
    if (!isNode(node)) return;
    const start = keyStart ?? node.range?.[0] ?? 0;
    if (path.length > YAML_LIMITS.depth) refuse(`it is nested over ${YAML_LIMITS.depth} deep`, start);
    const isBareList =
      isCollection(node) && node.flow === true && node.items.every((item) => isScalar(item) && item.type === "PLAIN");
    places.set(JSON.stringify(path), { line: lineAt(start), isBareList });
    if (isAlias(node) && !anchors.has(node.source))
      refuse(`no anchor is named ${node.source.slice(0, 40)}`, node.range?.[0]);
    if (node.anchor !== undefined) anchors.add(node.anchor);
    if (isScalar(node)) checkText(String(node.value), start);
    const keys = new Set<string>();
    if (isMap(node)) for (const pair of node.items) visitPair(pair, path, keys);
    else if (isCollection(node)) node.items.forEach((item, index) => visit(item, [...path, index]));
  };
  visit(document.contents, []);
  return places;
}

const isEmpty = ({ contents }: Document): boolean =>
  contents === null || (isScalar(contents) && contents.value === null);

/** One YAML document. `what` names the file in errors. */
export function readYaml(file: string, what: string): YamlFile {
  // Text that is pasted from a page brings these along.
  const text = readText(file, what, YAML_LIMITS.bytes).replace(NO_BREAK_SPACES, " ");
  const limit = passedLimit(text);
  if (limit) throw new UserError(`The ${what} ${file} is over the limit of ${limit}. Use a smaller one.`);

  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const refuse: Refuse = (fault, offset) => {
    const line = offset === undefined ? undefined : lineAt(offset);
    const starred = line === undefined ? undefined : BARE_STAR.exec(text.split("\n")[line - 1] ?? "")?.[1];
    const cure = starred ? `Text that starts with * needs quotes: "${starred.trim().slice(0, 40)}".` : "Correct it.";
    throw new UserError(`The ${what} ${file}${line ? `, line ${line},` : ""} is not valid YAML: ${fault}. ${cure}`);
  };
  const options = { lineCounter, prettyErrors: false, merge: true, uniqueKeys: false, schema: "failsafe" };
  const documents = parseAllDocuments(text, { ...options, customTags: ["null"] });
  const fence = text.search(/^```/m);
  if (fence >= 0) refuse("``` belongs to Markdown, not to the file", fence);
  const error = documents.find(({ errors }) => errors.length > 0)?.errors[0];
  if (error?.code === "RESOURCE_EXHAUSTION") refuse(`it is nested over ${YAML_LIMITS.depth} deep`, error.pos[0]);
  if (error) refuse(error.message.split("\n")[0]!.slice(0, 120), error.pos[0]);
  const [document, second] = documents.filter((each) => !isEmpty(each));
  if (second) refuse("--- starts a second document, and only one is read", second.range[0]);
  if (!document) return { content: {}, placeOf: () => undefined };

  const places = survey(document, lineAt, refuse);
  try {
    const content: unknown = document.toJS({ maxAliasCount: YAML_LIMITS.aliases + 1 });
    return { content, placeOf: (path) => places.get(JSON.stringify(path)) };
  } catch (fault) {
    return refuse(messageOf(fault));
  }
}
