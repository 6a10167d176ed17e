import { UserError } from "../../base/errors.js";
import { label } from "../../cluster/labels.js";
import { entriesFor, type StoredEntries } from "../../cluster/stored-settings.js";
import { parseAssignments } from "../../control/settings/assignments.js";
import type { Invocation, Run } from "../command.js";
import {
  editSettings,
  findSubject,
  readContext,
  type Context,
  type Subject,
  subjectsOf,
  viewOf,
} from "../edit-settings.js";
import { settingsTable } from "../render/settings.js";
import { paragraphs, wrap } from "../render/table.js";
import { printResult } from "../terminal.js";

const GONE = "is gone. A service of that name will get these settings, unless you unset them.";

function show({ stored, settings }: Context, subject: Subject): { view: object; lines: string[] } {
  const view = viewOf(subject, stored, settings);
  const verdict = view.settings.length > 0 ? "has these settings." : "has no settings, so the defaults hold.";
  return {
    view,
    lines: [...wrap(`${subject.name} ${subject.gone ? GONE : verdict}`), ...settingsTable(view.settings)],
  };
}

function showAll(context: Context, format: Invocation["format"]): void {
  const shown = subjectsOf(context)
    .filter(({ name }) => Object.keys(entriesFor(context.stored, name)).length > 0)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((subject) => show(context, subject));
  const lines = paragraphs(...shown.map((each) => each.lines));
  printResult(
    format,
    { services: shown.map(({ view }) => view) },
    lines.length > 0 ? lines : ["Nothing is set for any service."],
  );
}

export const run: Run = async (invocation) => {
  const { settings, format, text, texts } = invocation;
  const name = text("service");
  if (name?.includes("=")) throw new UserError("The service's name comes first: swarmopt set SERVICE KEY=VALUE.");
  const values = parseAssignments(texts("settings"));
  const context = await readContext(settings);
  if (name === undefined) return showAll(context, format);
  const subject = findSubject(context, name);
  if (values.size === 0) {
    const { view, lines } = show(context, subject);
    return printResult(format, view, lines);
  }
  const added = [...values].map(([key, value]) => {
    const over = label(subject, key);
    return [key, over === undefined ? { value } : { value, over }] as const;
  });
  const edit = (entries: StoredEntries): StoredEntries => ({ ...entries, ...Object.fromEntries(added) });
  await editSettings(context, subject, { keys: [...values.keys()], edit }, invocation);
};
