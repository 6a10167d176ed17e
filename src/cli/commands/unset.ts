import { entriesFor, type StoredEntries } from "../../cluster/stored-settings.js";
import { parseKeys } from "../../control/settings/assignments.js";
import type { Run } from "../command.js";
import { editSettings, findSubject, readContext } from "../edit-settings.js";

export const run: Run = async (invocation) => {
  const context = await readContext(invocation.settings);
  const subject = findSubject(context, invocation.text("service")!);
  const keys = parseKeys(invocation.texts("keys"), Object.keys(entriesFor(context.stored, subject.name)));
  const edit = (entries: StoredEntries): StoredEntries =>
    Object.fromEntries(Object.entries(entries).filter(([key]) => !keys.includes(key)));
  await editSettings(context, subject, { keys, edit }, invocation);
};
