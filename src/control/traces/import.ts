import { createHash } from "node:crypto";
import { UserError } from "../../base/errors.js";
import { readText } from "../../base/files.js";
import type { Settings } from "../../config/settings.js";
import type { Store } from "../../store/store.js";
import { TraceStore } from "../../store/traces.js";
import { Aggregator, AGGREGATOR_LIMITS } from "../../traces/aggregator.js";
import { tallyDependencies } from "../../traces/entrances.js";
import { type ExportFormat, parseExport, type TraceExport } from "../../traces/formats/export.js";
import { recordingOf } from "../../traces/recordings.js";
import { Malformed, Oversized, WrongUnit } from "../../traces/span.js";
import { MOST_ROUTES, Tally } from "../../traces/tally.js";

export const IMPORT_LIMITS = { fileBytes: 256 * 1024 ** 2, spans: 2_000_000 };

export type ExportFile = TraceExport & { path: string; digest: string };

/** `repeated` is a file that was imported before, under whatever name, and is not counted again. */
export type ImportedFile = { path: string; formats: ExportFormat[]; spans: number; links: number; repeated: boolean };

function cureFor(error: Malformed | Oversized): string {
  if (error instanceof Oversized)
    return `One import takes ${IMPORT_LIMITS.spans} spans at most: export a shorter time, or name fewer files.`;
  if (error instanceof WrongUnit) return "Convert its times and durations to that unit.";
  return "Give a JSON export of Jaeger, Zipkin v2 or OTLP.";
}

function readExport(path: string, mostSpans: number): ExportFile {
  const text = readText(path, "trace file", IMPORT_LIMITS.fileBytes);
  try {
    return { path, ...parseExport(text, mostSpans), digest: createHash("sha256").update(text).digest("hex") };
  } catch (error) {
    if (!(error instanceof Malformed || error instanceof Oversized)) throw error;
    throw new UserError(`Cannot import ${path}: ${error.message}. ${cureFor(error)}`);
  }
}

/** Reads every file before any is stored, so that a bad one leaves nothing half done. */
export function readExports(paths: readonly string[]): ExportFile[] {
  let room = IMPORT_LIMITS.spans;
  return paths.map((path) => {
    const file = readExport(path, room);
    room -= file.spans.length + file.dependencies.length;
    return file;
  });
}

/** Files are counted together, since one trace may be spread over several. */
function tallyOf(files: readonly ExportFile[], settings: Settings["spans"]): Tally {
  const limits = {
    ...AGGREGATOR_LIMITS,
    heldSpans: Infinity,
    heldTraces: Infinity,
    spansInTrace: Infinity,
    lateness: 0,
  };
  const aggregator = new Aggregator(settings, limits);
  const spans = files.flatMap((file) => file.spans);
  aggregator.add(spans, 0);
  const tally = aggregator.drain(0, true).get(0) ?? new Tally();
  const links = files.flatMap((file) => file.dependencies);
  const tooManyLinks = new Set(links.map(({ from, to }) => `${from}\n${to}`)).size >= MOST_ROUTES;
  if (!tooManyLinks) tallyDependencies(links, tally);
  if (tooManyLinks || aggregator.losses.overflowingNames > 0 || tally.routes.length >= MOST_ROUTES)
    throw new UserError(
      `The files have more than ${limits.names} names or ${MOST_ROUTES} kinds of call. Export fewer services.`,
    );
  return tally;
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
    const digests = fresh.map(({ digest }) => digest);
    traces.addImport(digests, tallyOf(fresh, settings.spans), fresh.map(recordingOf), replace);
  }
  return files.map((file) => ({
    path: file.path,
    formats: file.formats,
    spans: file.spans.length,
    links: file.dependencies.length,
    repeated: !fresh.includes(file),
  }));
}
