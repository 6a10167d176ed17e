import { createHash } from "node:crypto";
import { UserError } from "../../base/errors.js";
import { readText } from "../../base/files.js";
import { DAY, MINUTE, SECOND } from "../../base/units.js";
import type { Settings } from "../../config/settings.js";
import type { Store } from "../../store/store.js";
import { TraceStore } from "../../store/traces.js";
import { Aggregator, AGGREGATOR_LIMITS } from "../../traces/aggregator.js";
import { tallyDependencies } from "../../traces/entrances.js";
import { type ExportFormat, parseExport, type TraceExport } from "../../traces/formats/export.js";
import { Malformed, type Span } from "../../traces/span.js";
import { MOST_ROUTES, Tally } from "../../traces/tally.js";

export const IMPORT_LIMITS = { fileBytes: 256 * 1024 ** 2, spans: 2_000_000 };

export type ExportFile = TraceExport & { path: string; digest: string };

/** `repeated` is a file that was imported before, under whatever name, and is not counted again. */
export type ImportedFile = { path: string; formats: ExportFormat[]; spans: number; links: number; repeated: boolean };

function readExport(path: string): ExportFile {
  const text = readText(path, "trace file", IMPORT_LIMITS.fileBytes);
  try {
    return { path, digest: createHash("sha256").update(text).digest("hex"), ...parseExport(text) };
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    throw new UserError(`Cannot import ${path}: ${error.message}. Give a JSON export of Jaeger, Zipkin v2 or OTLP.`);
  }
}

/** Reads every file before any is stored, so that a bad one leaves nothing half done. */
export function readExports(paths: readonly string[]): ExportFile[] {
  let spans = 0;
  return paths.map((path) => {
    const file = readExport(path);
    if ((spans += file.spans.length) <= IMPORT_LIMITS.spans) return file;
    throw new UserError(`The files hold more than ${IMPORT_LIMITS.spans} spans. Import fewer at a time.`);
  });
}

/** The time that spans cover, without the gaps between one recording and the next. */
function recordedTime(spans: readonly Span[]): number {
  const ends = Float64Array.from(spans.flatMap(({ end }) => end ?? [])).sort();
  const gaps = ends.subarray(1).map((end, index) => end - ends[index]!);
  return gaps.reduce((total, gap) => (gap <= MINUTE ? total + gap : total), 0);
}

/** Files are counted together, since one trace may be spread over several. */
function tallyOf(files: readonly ExportFile[], settings: Settings["spans"]): { tally: Tally; seconds: number } {
  const limits = { ...AGGREGATOR_LIMITS, heldSpans: Infinity, heldTraces: Infinity, lateness: 0 };
  const aggregator = new Aggregator(settings, limits);
  const spans = files.flatMap((file) => file.spans);
  aggregator.add(spans, 0);
  const tally = aggregator.drain(0, true).get(0) ?? new Tally();
  const links = files.flatMap((file) => file.dependencies);
  tallyDependencies(links, tally);
  if (aggregator.losses.overflowingNames > 0 || tally.routes.length >= MOST_ROUTES)
    throw new UserError(
      `The files have more than ${limits.names} names or ${MOST_ROUTES} kinds of call. Export fewer services.`,
    );
  // A dependency graph does not say what time it covers.
  return { tally, seconds: Math.max(SECOND, recordedTime(spans), links.length > 0 ? DAY : 0) / SECOND };
}

export function importExports(
  store: Store,
  settings: Pick<Settings, "spans">,
  files: readonly ExportFile[],
  replace = false,
): ImportedFile[] {
  const traces = new TraceStore(store.database);
  const seen = replace ? new Set<string>() : traces.importedDigests();
  const fresh = files.filter(({ digest }) => !seen.has(digest) && seen.add(digest));
  if (fresh.length > 0) {
    const { tally, seconds } = tallyOf(fresh, settings.spans);
    const digests = fresh.map(({ digest }) => digest);
    traces.addImport(digests, tally, seconds, replace);
  }
  return files.map((file) => ({
    path: file.path,
    formats: file.formats,
    spans: file.spans.length,
    links: file.dependencies.length,
    repeated: !fresh.includes(file),
  }));
}
