import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { OldCopy } from "../protocol/job.js";
import { flush, type Layout, onHost, removeIfEmpty, renameDurably, shown } from "./host.js";

/** The copies that are no longer in use. Each is a plain folder, with a note of what it is in swarmopt's own. */

const NOTE = /^copy-[\w-]+\.json$/;
const notePath = (layout: Layout, id: string): string => join(layout.own, `copy-${id}.json`);

/** Only root may look inside, as in Docker's own folder. */
export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** The note is written first, so that no copy is ever without one. */
export function keepAsCopy(layout: Layout, folder: string, facts: Omit<OldCopy, "at" | "path">): void {
  const path = join(layout.beside(facts.source), `copy-${facts.id}`);
  [layout.own, dirname(path)].forEach(makePrivateFolder);
  const note = notePath(layout, facts.id);
  writeFileSync(`${note}.new`, JSON.stringify({ ...facts, at: Date.now(), path: shown(path) }));
  flush(`${note}.new`);
  renameDurably(`${note}.new`, note);
  renameDurably(folder, path);
}

/** Oldest first. */
export function listCopies(layout: Layout): OldCopy[] {
  return (existsSync(layout.own) ? readdirSync(layout.own) : [])
    .filter((name) => NOTE.test(name))
    .map((name) => JSON.parse(readFileSync(join(layout.own, name), "utf8")) as OldCopy)
    .filter(({ path }) => existsSync(onHost(path)))
    .sort((a, b) => a.at - b.at);
}

export function removeTree(path: string): void {
  execFileSync("rm", ["-rf", "--one-file-system", "--", path]);
}

export function forgetCopy(layout: Layout, { id, path }: OldCopy): void {
  rmSync(notePath(layout, id), { force: true });
  [dirname(onHost(path)), layout.own].forEach(removeIfEmpty);
}

export function prune(layout: Layout, ids: readonly string[]): void {
  for (const copy of listCopies(layout).filter(({ id }) => ids.includes(id))) {
    // From here on it is not whole, so no release may put it back into use.
    writeFileSync(notePath(layout, copy.id), JSON.stringify({ ...copy, cause: "moved" }));
    removeTree(onHost(copy.path));
    forgetCopy(layout, copy);
  }
}
