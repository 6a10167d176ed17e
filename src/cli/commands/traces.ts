import { UserError } from "../../base/errors.js";
import { suggestion } from "../../base/text.js";
import { MINUTE, parseDuration, SECOND } from "../../base/units.js";
import { readSnapshot } from "../../cluster/snapshot-file.js";
import { readApplications, readImportedApplications } from "../../control/traces/applications.js";
import { importExports, readExports } from "../../control/traces/import.js";
import { Store } from "../../store/store.js";
import type { NamedService } from "../../traces/mapping.js";
import type { Invocation, Run } from "../command.js";
import { renderImport, renderNoTraces, renderTraces, type TracesView } from "../render/traces.js";
import { note, printResult } from "../terminal.js";
import { withStore } from "../with-store.js";

async function importFiles({ settings, format, texts, has }: Invocation): Promise<void> {
  const paths = texts("files");
  if (paths.length === 0) throw new UserError("Name the files to import: swarmopt traces import FILE...");
  const exports = readExports(paths);
  const files = await withStore(settings, "write", (store) => importExports(store, settings, exports, has("replace")));
  printResult(format, { files }, renderImport(files));
}

async function swarmServices(snapshot: string | undefined): Promise<NamedService[] | undefined> {
  if (snapshot !== undefined) return readSnapshot(snapshot).services;
  try {
    const { connectSwarm } = await import("../../docker/swarm.js");
    return (await (await connectSwarm()).read()).services;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    note(`Names are shown as the traces have them, not as services. ${error.message}`);
    return undefined;
  }
}

async function show({ settings, format, text, has }: Invocation): Promise<void> {
  const since = text("since");
  const window = since === undefined ? 15 * MINUTE : parseDuration(since);
  if (window === undefined || window < SECOND)
    throw new UserError(`--since cannot be "${since}": expected a duration with its unit, such as 90s or 5m.`);
  const services = await swarmServices(text("snapshot"));
  const mapped = services !== undefined;

  const view = await Store.using(settings.dataDir, "read", (store): TracesView => {
    const source = { store, settings, services };
    const imported = (): TracesView => ({ origin: "imported", mapped, ...readImportedApplications(source) });
    if (has("imported")) return imported();
    const now = Date.now();
    const received = readApplications(source, { from: now - window, to: now });
    const fallback = since === undefined && isEmpty(received) ? imported() : undefined;
    return fallback && !isEmpty(fallback) ? fallback : { origin: "received", mapped, ...received };
  });
  printResult(format, view, isEmpty(view) ? renderNoTraces(view, settings) : renderTraces(view));
}

function isEmpty({ applications, unmapped }: Pick<TracesView, "applications" | "unmapped">): boolean {
  return applications.length + unmapped.length === 0;
}

export const run: Run = (invocation) => {
  const action = invocation.text("action");
  if (action?.toLowerCase() === "import") return importFiles(invocation);
  if (action !== undefined)
    throw new UserError(`Unknown action ${action}.${suggestion(action, ["import"])} See \`swarmopt traces --help\`.`);
  if (invocation.has("replace"))
    throw new UserError("--replace goes with import: swarmopt traces import --replace FILE...");
  return show(invocation);
};
