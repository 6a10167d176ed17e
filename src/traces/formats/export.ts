import type { Call } from "../entrances.js";
import { Malformed, Oversized, type Span, WrongUnit } from "../span.js";
import { Batch } from "./batch.js";
import { readDependency, readJaegerTrace } from "./jaeger.js";
import { isObject } from "./json.js";
import { documentsIn } from "./json-text.js";
import { readOtlpJson } from "./otlp.js";
import { readZipkinJson } from "./zipkin.js";

export type ExportFormat = "Zipkin" | "Jaeger" | "OTLP" | "dependency graph";
export type TraceExport = { formats: ExportFormat[]; spans: Span[]; dependencies: Call[] };

/** Query APIs wrap their answer, and answer with lists of lists. */
const MOST_WRAPPINGS = 4;

/** A file may hold `spare` JSON values and `perSpan` more for each of its spans, up to `most`. */
const JSON_VALUES = { spare: 2_000_000, perSpan: 1000, most: 30_000_000 };

/** Counts spans and links by the key that each must have. Jaeger's references have a span's id too, and a type. */
function spansNamedIn(text: string, most: number): number {
  let count = 0;
  for (const keys = /"(?:traceId|spanID|child|refTyp(e))"\s*:/g; count <= most + 1;) {
    const key = keys.exec(text);
    if (!key) break;
    count += key[1] ? -1 : 1;
  }
  return Math.max(0, count);
}

/** Reads an export of Zipkin, Jaeger or OTLP, telling which by its shape. Its size is checked before it is parsed. */
export function parseExport(text: string, mostSpans = Infinity): TraceExport {
  if (!/\S/.test(text)) throw new Malformed("it is empty");
  const named = spansNamedIn(text, mostSpans);
  if (named > mostSpans) throw new Oversized("it has too many spans");
  const formats = new Set<ExportFormat>();
  const batch = new Batch(mostSpans);
  const dependencies: Call[] = [];

  const readItem = (item: unknown, depth: number): void => {
    if (depth > MOST_WRAPPINGS) throw new Malformed(`its spans are nested more than ${MOST_WRAPPINGS} deep`);
    if (Array.isArray(item)) return item.forEach((inner) => readItem(inner, depth + 1));
    if (!isObject(item)) throw new Malformed("it holds something other than spans");
    if ("resourceSpans" in item || "batches" in item) {
      formats.add("OTLP");
      readOtlpJson(item, batch);
    } else if ("spans" in item) {
      formats.add("Jaeger");
      readJaegerTrace(item, batch);
    } else if ("traceId" in item) {
      formats.add("Zipkin");
      readZipkinJson([item], batch);
    } else if ("parent" in item && "child" in item) {
      formats.add("dependency graph");
      dependencies.push(readDependency(item, dependencies.length + 1));
    } else readItem(item.data ?? item.result ?? item.trace, depth + 1);
    if (batch.whyRejected !== undefined) throw new Malformed(batch.whyRejected);
    if (batch.whyUntimed !== undefined) throw new WrongUnit(batch.whyUntimed);
  };

  const mostValues = Math.min(JSON_VALUES.most, JSON_VALUES.spare + JSON_VALUES.perSpan * named);
  for (const document of documentsIn(text, mostValues)) readItem(document, 0);
  if (batch.spans.length + dependencies.length === 0) throw new Malformed("it holds no spans");
  return { formats: [...formats], spans: batch.spans, dependencies };
}
