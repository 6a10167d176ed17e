import { join } from "node:path";
import { nameList, plural } from "../../base/text.js";
import { formatDuration, SECOND } from "../../base/units.js";
import type { Application, ResponseTimes, TracedApplications, UnmappedName } from "../../cluster/application.js";
import type { Settings } from "../../config/settings.js";
import type { ImportedApplications } from "../../control/traces/applications.js";
import type { ImportedFile } from "../../control/traces/import.js";
import { paragraphs, table, wrap } from "./table.js";

/** `mapped` is false when there was no swarm to map names to. */
export type TracesView = { mapped: boolean } & (
  ({ origin: "received" } & TracedApplications) | ({ origin: "imported" } & ImportedApplications)
);

const MOST_ROWS = 40;

const figure = (value: number): string => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(2)));

function timeCells(response: ResponseTimes | undefined): string[] {
  if (!response?.count) return ["-", "-", "-"];
  return [String(response.count), `${figure(response.mean)} ms`, `${figure(response.p95)} ms`];
}

function shortTable(header: string[], rows: string[][], prose: string[]): string[] {
  const more = rows.length > MOST_ROWS ? [`and ${rows.length - MOST_ROWS} more: see --format json`] : [];
  return [...table(header, rows.slice(0, MOST_ROWS), prose), ...more];
}

function renderApplication({ name, apis, functions, calls, response }: Application): string[] {
  const row = (service: string, role: string, rate: number, times: ResponseTimes | undefined): string[] => {
    const callers = calls.filter(({ to }) => to === service).map(({ from }) => from);
    return [service, role, figure(rate), ...timeCells(times), nameList(callers, 3)];
  };
  const rows = [
    ...apis.map((api) => row(api.service, "API", api.requestsPerSecond, api.response)),
    ...functions
      .toSorted((a, b) => b.callsPerSecond - a.callsPerSecond)
      .map((each) => row(each.service, "function", each.callsPerSecond, each.response)),
  ];
  const [, mean, p95] = timeCells(response);
  const verdict = response?.count
    ? `${plural(response.count, "request")}, mean ${mean}, p95 ${p95}`
    : "no timed requests";
  const header = ["SERVICE", "ROLE", "A SECOND", "TIMED", "MEAN", "P95", "CALLED BY"];
  return [`${name}: ${verdict}`, ...shortTable(header, rows, ["CALLED BY"])];
}

function renderUnmapped(unmapped: UnmappedName[]): string[] {
  const [first] = unmapped;
  if (!first) return [];
  const rows = unmapped.map(({ name, calls, candidates }) => [
    name,
    String(calls),
    candidates.length > 0 ? `fits ${nameList(candidates)}` : "fits no service",
  ]);
  const example = `spans: { names: { ${JSON.stringify(first.name)}: SERVICE } }`;
  return [...shortTable(["UNMAPPED NAME", "CALLS", "WHY"], rows, ["WHY"]), `To map one, put in the config: ${example}`];
}

function originOf(view: TracesView): string {
  return view.origin === "imported"
    ? `${plural(view.files, "imported file")}, covering ${formatDuration(view.seconds * SECOND)}`
    : `the spans of the last ${formatDuration(view.to - view.from)}`;
}

export function renderTraces(view: TracesView): string[] {
  const { applications, unmapped } = view;
  const left = unmapped.length > 0 ? `, and ${plural(unmapped.length, "unmapped name")}` : "";
  return paragraphs(
    wrap(`${plural(applications.length, "application")} in ${originOf(view)}${left}.`),
    ...applications.map(renderApplication),
    renderUnmapped(unmapped),
  );
}

export function renderNoTraces(view: TracesView, { spans, secretsDir }: Settings): string[] {
  if (view.origin === "imported") return ["No traces were imported.", "Next: swarmopt traces import FILE..."];
  return paragraphs(
    [`The daemon on this manager has no spans from the last ${formatDuration(view.to - view.from)}.`],
    [
      "To send some, run swarmopt install, and give each service:",
      `  OTEL_EXPORTER_OTLP_ENDPOINT=${spans.tls ? "https://swarmopt" : "http://MANAGER"}:${spans.port}`,
      "  OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
      "  OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20TOKEN",
      ...(spans.tls ? ["  OTEL_EXPORTER_OTLP_CERTIFICATE=a copy of server.crt"] : []),
      `TOKEN is in ${join(secretsDir, "spans.token")}.`,
    ],
    ["Or read an export: swarmopt traces import FILE..."],
  );
}

export function renderImport(files: ImportedFile[]): string[] {
  const rows = files.map(({ path, formats, spans, links, repeated }) => [
    path,
    formats.join(", "),
    [spans > 0 && plural(spans, "span"), links > 0 && plural(links, "link")].filter(Boolean).join(", "),
    repeated ? "imported before" : "imported",
  ]);
  return paragraphs(table(["FILE", "FORMAT", "HOLDS", "RESULT"], rows), ["Next: swarmopt traces --imported"]);
}
