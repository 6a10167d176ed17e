import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { cannot } from "./errors.js";
import { descriptors, type Folders } from "./folders.js";

export type Outcome = { ok: boolean; output: string; complaints: string[] };
export type Running = { child: ChildProcessWithoutNullStreams; ended: Promise<Omit<Outcome, "output">> };

/** Starts a program among this process's open files, so "7/name" is a name in the folder that is open as 7. */
export function start(program: string, words: string[], input: Buffer[] = []): Running {
  const child = spawn(program, words, { cwd: descriptors(), env: { PATH: process.env.PATH, LC_ALL: "C", TZ: "UTC0" } });
  let errors = "";
  child.stderr.setEncoding("latin1").on("data", (text: string) => (errors += text));
  // A program that ends early says why on stderr.
  child.stdin.on("error", () => {});
  child.stdin.cork();
  for (const part of input) child.stdin.write(part);
  child.stdin.end();
  const ended = new Promise<Omit<Outcome, "output">>((resolve) => {
    child.on("error", (error) => (errors += `${cannot(`run ${program}`, error).message}\n`));
    child.on("close", (status) => resolve({ ok: status === 0, complaints: errors.split("\n").filter(Boolean) }));
  });
  return { child, ended };
}

export async function run(program: string, words: string[], input: Buffer[] = []): Promise<Outcome> {
  const { child, ended } = start(program, words, input);
  let output = "";
  child.stdout.setEncoding("latin1").on("data", (text: string) => (output += text));
  return { ...(await ended), output };
}

/** The cause that ends a line such as "tar: 7/a: Cannot write: No space left on device". */
export function complaintError(line = "a helper program was ended"): Error {
  const cause = line.split(": ").at(-1)!.replace(/\.$/, "");
  // tar reports a write that the disk took only in part without its cause.
  if (cause.startsWith("Wrote only")) return new Error("no space left on device");
  return new Error(cause.charAt(0).toLowerCase() + cause.slice(1));
}

/** Writes out every dirty page of the file systems that hold the folders. */
export async function syncFolders(folders: Folders): Promise<void> {
  const { ok, complaints } = await run("sync", ["-f", ...folders.tops.map((top) => `${top}/.`)]);
  if (ok) return;
  const failed = folders.tops.findIndex((top) => complaints[0]?.includes(`'${top}/.'`));
  throw folders.cannot("sync", String(Math.max(failed, 0)), complaintError(complaints[0]));
}
