import { entriesFor, type StoredEntries } from "../../cluster/stored-settings.js";
import { parseKeys } from "../../control/settings/assignments.js";
import type { Run } from "../command.js";
import { editSettings, findSubject, readScene } from "../edit-settings.js";

export const run: Run = async (invocation) => {
  const scene = await readScene(invocation.settings);
  const subject = findSubject(scene, invocation.text("service")!);
  const keys = parseKeys(invocation.texts("keys"), Object.keys(entriesFor(scene.stored, subject.name)));
  const edit = (entries: StoredEntries): StoredEntries =>
    Object.fromEntries(Object.entries(entries).filter(([key]) => !keys.includes(key)));
  await editSettings(scene, subject, { keys, edit }, invocation);
};
