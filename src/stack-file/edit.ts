import { isDeepStrictEqual } from "node:util";
import { isMap, isScalar, type Node } from "yaml";
import { own } from "../base/collections.js";
import { encode } from "./encoding.js";
import type { StackFile } from "./file.js";
import { addToPatch, type Field, isSameAmount, type Patch, PATHS, type Resources, spelled } from "./resources.js";
import { spliced } from "./splices.js";
import { isEmpty, Tree, YamlFault } from "./tree.js";

/** `from` and `to` are as the file spells them, such as "256M". */
export type Change = { key: string; field: Field; from: string | undefined; to: string };

/** A value that was not written. `reason` and `cure` are whole sentences. */
export type Skipped = Omit<Change, "from"> & {
  code: "not-in-file" | "variable" | "unsafe";
  reason: string;
  cure: string;
};

/** A value that the file has already is in neither list. */
export type Edit = { bytes: Buffer; changes: Change[]; skipped: Skipped[] };

function pathOf({ key, field }: Pick<Change, "key" | "field">): string[] {
  return ["services", key, ...PATHS[field]];
}

function writtenAt(tree: Tree, path: readonly string[]): string | undefined {
  let node: Node | undefined = tree.resolve(tree.root);
  for (const [index, key] of path.entries()) {
    if (!isMap(node)) throw new YamlFault(`${path[index - 1]} is not a mapping`, node?.range?.[0]);
    node = tree.resolve(tree.find(node, key)?.value);
    if (isEmpty(node)) return undefined;
  }
  if (!isScalar(node)) throw new YamlFault(`${path.at(-1)} is not a single value`, node?.range?.[0]);
  return node.source;
}

/** Copies what it changes, since aliases share their objects. */
function patched(data: unknown, patch: Patch): object {
  const before = (data ?? {}) as Record<string, unknown>;
  const entries = [...patch].map(([key, value]) => [
    key,
    typeof value === "string" ? value : patched(own(before, key), value),
  ]);
  return { ...before, ...Object.fromEntries(entries) };
}

/** New text that is proven to mean what the old one did, but for the changes. */
function proven(tree: Tree, data: unknown, changes: readonly Change[]): string | YamlFault {
  const patch: Patch = new Map();
  for (const change of changes) addToPatch(patch, pathOf(change), change.to);
  const expected = patched(data, patch);
  let fault: YamlFault | undefined;
  for (const sparesAnchors of [false, true]) {
    let text: string | undefined;
    try {
      text = spliced(tree, patch, sparesAnchors);
      const after = new Tree(text);
      const isWritten = changes.every((change) => writtenAt(after, pathOf(change)) === change.to);
      if (isWritten && isDeepStrictEqual(after.data(), expected)) return text;
    } catch (error) {
      if (!(error instanceof YamlFault)) throw error;
      if (text === undefined) fault = error;
    }
  }
  const offset = tree.find(tree.find(tree.root, "services")?.value, changes[0]!.key)?.key.range?.[0];
  return fault ?? new YamlFault("The way it is written leaves no edit that changes this service alone", offset);
}

function unsafe(tree: Tree, { key, field, to }: Omit<Change, "from">, fault: YamlFault): Skipped {
  const reason = `${fault.message} (line ${tree.lineAt(fault.offset)}).`;
  return { key, field, to, code: "unsafe", reason, cure: `Set ${PATHS[field].join(".")} to ${to} by hand.` };
}

function review(file: StackFile, key: string, field: Field, to: string): Change | Skipped | undefined {
  const wanted = { key, field, to };
  if (!file.keys.includes(key)) {
    const reason = `${file.path} has no service ${key}.`;
    return { ...wanted, code: "not-in-file", reason, cure: "Name the file that defines it." };
  }
  try {
    const from = writtenAt(file.tree, pathOf(wanted));
    if (!from?.includes("$")) return from && isSameAmount(field, from, to) ? undefined : { ...wanted, from };
    // The environment of the deploy decides, so a new default might do nothing.
    const name = /^\$\{?(\w+)(?:(?::?[-?][^}]*)?\})?$/.exec(from)?.[1];
    const cure = name ? `Deploy with ${name}=${to}.` : `Set its variables so that it comes to ${to}.`;
    return { ...wanted, code: "variable", reason: `The file takes it from a variable: ${from}.`, cure };
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    return unsafe(file.tree, wanted, error);
  }
}

/** Sets the resources of services, given by their keys in the file. Nothing is saved: see `saveStackFile`. */
export function editStackFile(file: StackFile, wanted: ReadonlyMap<string, Resources>): Edit {
  const reviewed = [...wanted].flatMap(([key, resources]) =>
    spelled(resources).flatMap(([field, to]) => review(file, key, field, to) ?? []),
  );
  const skipped = reviewed.filter((each) => "code" in each);
  const candidates = reviewed.filter((each): each is Change => !("code" in each));
  const data = file.tree.data();
  let changes: Change[] = [];
  let { text } = file.tree;

  /** Halves a group that fails, so that one odd service does not hold up the rest. */
  function tryServices(keys: string[]): void {
    const group = candidates.filter(({ key }) => keys.includes(key));
    const result = proven(file.tree, data, [...group, ...changes]);
    if (typeof result === "string") [text, changes] = [result, [...changes, ...group]];
    else if (keys.length === 1) skipped.push(...group.map((change) => unsafe(file.tree, change, result)));
    else for (const half of [keys.slice(0, keys.length >> 1), keys.slice(keys.length >> 1)]) tryServices(half);
  }

  if (candidates.length > 0) tryServices([...new Set(candidates.map(({ key }) => key))]);
  return { bytes: encode(text, file), changes, skipped };
}
