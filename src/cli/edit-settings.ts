import { isDeepStrictEqual } from "node:util";
import { own } from "../base/collections.js";
import { UserError } from "../base/errors.js";
import { nameList, shellWord } from "../base/text.js";
import { formatDuration } from "../base/units.js";
import { LIMIT_LABELS } from "../cluster/labels.js";
import type { Labels } from "../cluster/snapshot.js";
import { entriesFor, readStoredSettings, type StoredSettings, withStoredSettings } from "../cluster/stored-settings.js";
import type { Swarm } from "../cluster/swarm.js";
import type { Settings } from "../config/settings.js";
import { LABELS_INTERVAL } from "../control/limits/controller.js";
import { readResets } from "../control/limits/resets.js";
import { type ServiceRequest, requestsOf } from "../control/limits/requests.js";
import { changeSettings, type Edit, type Edited } from "../control/settings/change.js";
import { settingSources, type SourcedSetting } from "../control/settings/sources.js";
import { connectDocker, type DockerClient } from "../docker/client.js";
import { readRoster, type Roster } from "../docker/roster.js";
import { connectSwarm } from "../docker/swarm.js";
import { Store } from "../store/store.js";
import type { Invocation } from "./command.js";
import { findDaemons } from "./find-daemons.js";
import { findService } from "./lookup.js";
import { settingsTable } from "./render/settings.js";
import { paragraphs, wrap } from "./render/table.js";
import { printResult } from "./terminal.js";

/** What `set` and `unset` share. */

export type Context = {
  client: DockerClient;
  swarm: Swarm;
  roster: Roster;
  stored: StoredSettings;
  settings: Settings;
};

/** A service with its own labels. One that is `gone` has only its stored settings left. */
export type Subject = { name: string; id?: string; labels: Labels; gone: boolean };

export type SettingsView = { service: string; gone: boolean; settings: SourcedSetting[] };

/** `from` is absent for a key that was not set, and `to` for one that no longer is. */
type Change = { key: string; from?: string; to?: string };

export async function readContext(settings: Settings): Promise<Context> {
  const client = await connectDocker();
  const swarm = await connectSwarm(client);
  const [roster, { stored }] = await Promise.all([readRoster(client), readStoredSettings(swarm)]);
  return { client, swarm, roster, stored, settings };
}

export function subjectsOf({ roster, stored }: Context): Subject[] {
  const present = new Set(roster.services.map(({ name }) => name.toLowerCase()));
  return [
    ...roster.services.map(({ name, id, labels, specLabels }) => ({
      name,
      id,
      labels: specLabels ?? labels,
      gone: false,
    })),
    ...Object.keys(stored).flatMap((name) => (present.has(name) ? [] : { name, labels: {}, gone: true })),
  ];
}

export function findSubject(context: Context, name: string): Subject {
  return findService(subjectsOf(context), name);
}

export function viewOf(subject: Subject, stored: StoredSettings, settings: Settings): SettingsView {
  const { name, gone } = subject;
  return { service: name, gone, settings: settingSources(subject, entriesFor(stored, name), settings) };
}

/** When a change of fixed limits reaches the tasks, which depends on whether a daemon runs. */
async function whenEnforced({ client, settings }: Context, service: string): Promise<string> {
  const [apply, show] = ["apply", "show"].map((action) => `\`swarmopt limits ${action} ${shellWord(service)}\``);
  try {
    const daemons = await Store.using(settings.dataDir, "read", (store) => findDaemons(client, store, settings));
    const delay = formatDuration(LABELS_INTERVAL + settings.agent.interval);
    return daemons.length > 0
      ? `The daemon on ${nameList(daemons)} changes its limits within about ${delay}, on its own node and on those with an agent. ${show} confirms it.`
      : `No daemon was found, so its tasks keep the limits that they have until one starts or you run ${apply}.`;
  } catch (error) {
    // The change is stored by now, so this is no failure of the command.
    if (!(error instanceof UserError)) throw error;
    return `Its limits change only once a daemon reads this, or you run ${apply}. Whether one runs is unknown: ${error.message}`;
  }
}

async function limitNotes(context: Context, name: string, edited: Edited, keys: readonly string[]): Promise<string[]> {
  const { swarm, roster, settings } = context;
  const services = roster.services.filter((service) => service.name === name);
  const namesLimit = LIMIT_LABELS.some((key) => keys.includes(key));
  if (!namesLimit && !keys.includes("enable")) return [];
  const resets = await readResets(swarm);
  const [before, after] = [edited.before, edited.after].map(
    (stored) => requestsOf({ ...roster, services: withStoredSettings(services, stored) }, resets, settings).requests[0],
  );
  const enforced = (request: ServiceRequest | undefined): object =>
    request && request.held === undefined ? request.fixed : {};
  const notes = after?.held === undefined ? [] : [`Its limits are off: ${after.held}.`];
  if (!isDeepStrictEqual(enforced(before), enforced(after))) notes.push(await whenEnforced(context, name));
  else if (namesLimit && Object.keys(enforced(after)).length > 0)
    notes.push(
      `Its fixed limits are as before. \`swarmopt limits show ${shellWord(name)}\` says whether they are in force.`,
    );
  if (after?.auto && after.held === undefined && keys.includes("limits"))
    notes.push(
      settings.limits.mode === "enforce"
        ? `While a daemon runs, neighbours that make it wait for CPU or disk are held back. \`swarmopt limits show ${shellWord(name)}\` says who is.`
        : "It is not protected yet: limits.mode is recommend in this config. Set that to enforce, and reload the daemon.",
    );
  return notes;
}

function verdict(service: string, changes: readonly Change[], dryRun: boolean): string {
  if (changes.length === 0) return `Nothing to change for ${service}.`;
  const verb = changes[0]!.to === undefined ? "unset" : "set";
  const list = changes.map(({ key, to }) => (to === undefined ? key : `${key}=${to}`)).join(", ");
  return dryRun
    ? `Would ${verb} ${list} for ${service}. Nothing was stored.`
    : `${verb === "set" ? "Set" : "Unset"} ${list} for ${service}. No task restarts.`;
}

/** Stores an edit of `keys`, and prints what then holds. */
export async function editSettings(
  context: Context,
  subject: Subject,
  { keys, edit }: { keys: readonly string[]; edit: Edit },
  { format, has }: Invocation,
): Promise<void> {
  const [{ name }, dryRun] = [subject, has("dry-run")];
  const edited = await changeSettings(context.swarm, name, edit, dryRun);
  const [before, after] = [entriesFor(edited.before, name), entriesFor(edited.after, name)];
  const changes = [...new Set(keys)]
    .filter((key) => !isDeepStrictEqual(own(before, key), own(after, key)))
    .map((key): Change => ({ key, from: own(before, key)?.value, to: own(after, key)?.value }));
  const view = viewOf(subject, edited.after, context.settings);
  const notes = await limitNotes(context, name, edited, keys);
  if (changes.some(({ key, to = "none" }) => key === "ignore-mounts" && to.toLowerCase() !== "none"))
    notes.push("When it moves, what those mounts hold stays behind or is deleted.");
  const lead = dryRun && notes.length > 0 ? ["Once it is stored:"] : [];
  printResult(
    format,
    { ...view, dryRun, changes, notes },
    paragraphs(
      wrap(verdict(name, changes, dryRun)),
      settingsTable(view.settings),
      [...lead, ...notes].flatMap((note) => wrap(note)),
    ),
  );
}
