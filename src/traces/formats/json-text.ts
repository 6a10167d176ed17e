import { type JSONVisitor, parse, printParseErrorCode, visit } from "jsonc-parser";
import { Malformed, Oversized } from "../span.js";

/**
 * Parsed JSON can take 30 times the memory of its text, so its shape is measured first. A tokenizer could do that
 * too, but takes several times as long as the parsing.
 */

const MOST_DEPTH = 64;

const [QUOTE, BACKSLASH, SLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\/,[]{}');

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let escapes = 0;
    while (text.charCodeAt(at - escapes - 1) === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return at;
  }
  return text.length;
}

function endOfComment(text: string, slash: number): number {
  const closing = { "/": "\n", "*": "*/" }[text.charAt(slash + 1)];
  if (closing === undefined) return slash;
  const at = text.indexOf(closing, slash + 2);
  return at < 0 ? text.length : at + closing.length - 1;
}

/** Refuses text that is too deep or holds too much. `onDocument` is told where each list or object at the top ends. */
function checkShape(text: string, mostValues: number, onDocument?: (end: number) => void): void {
  let [depth, values] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if (code === SLASH) at = endOfComment(text, at);
    else if (code === CLOSE_LIST || code === CLOSE_OBJECT) {
      if (--depth === 0) onDocument?.(at + 1);
      // The parser stops here too, and says why.
      if (depth < 0) return;
    } else if (code === COMMA || code === OPEN_LIST || code === OPEN_OBJECT) {
      if (++values > mostValues) throw new Oversized(`it has more than ${mostValues} JSON values`);
      if (code !== COMMA && ++depth > MOST_DEPTH) throw new Malformed(`it is nested more than ${MOST_DEPTH} deep`);
    }
  }
}

export function parseBody(bytes: Buffer, mostValues: number): unknown {
  const text = new TextDecoder().decode(bytes);
  checkShape(text, mostValues);
  try {
    return JSON.parse(text);
  } catch {
    throw new Malformed("it is not valid JSON");
  }
}

const AS_PEOPLE_WRITE = { allowTrailingComma: true, allowEmptyContent: true };

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** Node's parser is several times faster, but takes no comment or trailing comma, and gives a fault no line. */
function parseDocument(text: string, start: number, end: number): unknown {
  const document = text.slice(start, end);
  try {
    return JSON.parse(document);
  } catch {
    const onError: JSONVisitor["onError"] = (code, offset) => {
      const words = printParseErrorCode(code).replace(/\B(?=[A-Z])/g, " ");
      const cause = start + offset >= text.length ? "it is cut short" : words.toLowerCase();
      throw new Malformed(`it is not valid JSON at line ${lineAt(text, start + offset)}: ${cause}`);
    };
    visit(document, { onError }, AS_PEOPLE_WRITE);
    return parse(document, undefined, AS_PEOPLE_WRITE);
  }
}

/** One document, or several in a row, as a collector's file exporter or jq writes them. */
export function* documentsIn(text: string, mostValues: number): Generator {
  const ends: number[] = [];
  checkShape(text, mostValues, (end) => ends.push(end));
  if (/\S/.test(text.slice(ends.at(-1)))) ends.push(text.length);
  for (const [index, end] of ends.entries()) {
    const document = parseDocument(text, ends[index - 1] ?? 0, end);
    if (document !== undefined) yield document;
  }
}
