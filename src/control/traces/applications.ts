import { groupBy } from "../../base/collections.js";
import { MINUTE, SECOND } from "../../base/units.js";
import type { TimeRange, TracedApplications } from "../../cluster/application.js";
import type { Settings } from "../../config/settings.js";
import type { Store } from "../../store/store.js";
import { TraceStore } from "../../store/traces.js";
import { applicationsIn } from "../../traces/graph.js";
import { type Mapper, type NamedService, plainMapper, serviceMapper } from "../../traces/mapping.js";
import { secondsCovered } from "../../traces/recordings.js";

/** Without `services`, names are left as the traces have them. */
export type TraceSource = { store: Store; settings: Pick<Settings, "spans">; services?: readonly NamedService[] };

/** However short the range, who belongs to an application is judged over this long. */
const SHAPE_WINDOW = 2 * MINUTE;

function mapperFor({ settings, services }: TraceSource): Mapper {
  return services ? serviceMapper(services, settings.spans.names) : plainMapper(settings.spans.names);
}

/**
 * The applications whose requests ended in `range`: to the second for the last ten minutes, and to the minute before.
 * The newest seconds are still filling, for as long as senders batch their spans and one second more.
 */
export function readApplications(source: TraceSource, range: TimeRange): TracedApplications {
  const traces = new TraceStore(source.store.database);
  const read = source.store.database.transaction(() => {
    const { tally: counted, ...found } = traces.read(range);
    const before = { from: range.to - SHAPE_WINDOW, to: range.from };
    const shape = before.from < before.to ? traces.read(before).tally.add(counted.pack()) : undefined;
    // Rates are over the time in which spans could have been counted, which a coarse row may stretch.
    const from = Math.min(Math.max(range.from, traces.earliest() ?? 0), found.from || Infinity);
    return { counted, shape, seconds: Math.max(1, (Math.max(range.to, found.to || 0) - from) / SECOND) };
  });
  return { from: range.from, to: range.to, ...applicationsIn(read(), mapperFor(source)) };
}

export type ImportedApplications = Omit<TracedApplications, "from" | "to"> & { files: number; seconds: number };

/** The applications in imported files. Their response times are of the past, and never mix with live ones. */
export function readImportedApplications(source: TraceSource): ImportedApplications {
  const { tally, recordings, files } = new TraceStore(source.store.database).imports();
  const mapper = mapperFor(source);
  const showing = groupBy(
    recordings.flatMap((recording) => recording.senders.map((sender) => ({ recording, sender }))),
    ({ sender }) => mapper(sender).service,
  );
  // An hour's recording of one application must not thin out the rates of another's minute.
  const seconds = (members: readonly string[]): number =>
    secondsCovered([...new Set(members.flatMap((name) => showing.get(name) ?? []).map(({ recording }) => recording))]);
  const all = files === 0 ? 0 : secondsCovered(recordings);
  return { files, seconds: all, ...applicationsIn({ counted: tally, seconds }, mapper) };
}
