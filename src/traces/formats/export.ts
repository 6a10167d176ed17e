import type { Call } from "../entrances.js";
import { Batch, Malformed, type Span } from "../span.js";
import { readDependency, readJaegerTrace } from "./jaeger.js";
import { isObject } from "./json.js";
import { readOtlpJson } from "./otlp.js";
import { readZipkinJson } from "./zipkin.js";

export type ExportFormat = "Zipkin" | "Jaeger" | "OTLP" | "dependency graph";
export type TraceExport = { formats: ExportFormat[]; spans: Span[]; dependencies: Call[] };

/** Query APIs wrap their answer, and answer with lists of lists. */
const MOST_WRAPPINGS = 4;

/** One JSON document, or one on each line as a collector's file exporter writes them. */
function documentsIn(text: string): unknown[] {
  try {
    return [JSON.parse(text)];
  } catch {
    const lines = text.split("\n");
    return lines.flatMap((line, index) => {
      try {
        return line.trim() === "" ? [] : [JSON.parse(line) as unknown];
      } catch {
        throw new Malformed(index === 0 ? "it is not valid JSON" : `line ${index + 1} is not valid JSON`);
      }
    });
  }
}

/** Reads an export of Zipkin, Jaeger or OTLP, telling which by its shape. */
export function parseExport(text: string): TraceExport {
  if (text.trim() === "") throw new Malformed("it is empty");
  const formats = new Set<ExportFormat>();
  const batch = new Batch();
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
      dependencies.push(readDependency(item));
    } else readItem(item.data ?? item.result ?? item.trace, depth + 1);
  };

  for (const document of documentsIn(text)) readItem(document, 0);
  if (batch.spans.length + dependencies.length === 0) throw new Malformed("it holds no spans");
  return { formats: [...formats], spans: batch.spans, dependencies };
}
