/**
 * Writes resources into a user's stack file, or into an override file beside it.
 *
 *     const file = readStackFile(path);
 *     const { keys } = matchStack(file, services); // a service's name -> its key in the file
 *     const { bytes, changes, skipped } = editStackFile(file, new Map([[keys.get(name), { memoryLimit }]]));
 *     await saveStackFile(file, bytes);
 *
 *     overrideFile(new Map([[serviceKey(service), { memoryLimit }]]), file);
 */
export { type Change, type Edit, editStackFile, type Skipped } from "./edit.js";
export { parseStackFile, readStackFile, saveStackFile, type StackFile } from "./file.js";
export { type Deployed, matchStack, serviceKey } from "./names.js";
export { overrideFile } from "./override.js";
export type { Field, Resources } from "./resources.js";
