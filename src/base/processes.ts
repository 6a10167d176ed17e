import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";

/** Finds swarmopt's own processes, of any release, in the /proc under a node's root. */

const TICKS_A_SECOND = 100;

/** A process can end between any two reads, and another user's may be out of reach. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const textOf = (path: string): string => unlessGone(() => readFileSync(path, "utf8")) ?? "";

/** Other programs have a dist/cli.js too, so its package decides. */
function isOurScript(root: string, pid: number, script: string): boolean {
  if (basename(script) === "swarmopt") return true;
  if (basename(script) !== "cli.js") return false;
  const from = isAbsolute(script) ? root : join(root, `proc/${pid}/cwd`);
  return /"name": *"swarmopt"/.test(textOf(`${from}/${join(script, "../../package.json")}`));
}

export function runsCommand(pid: number, command: "agent" | "daemon", root = "/"): boolean {
  // Reading the command line of a process that waits for a disk would wait too, so the name is read first.
  if (!/node|MainThread/.test(textOf(join(root, `proc/${pid}/comm`)))) return false;
  const [, ...words] = textOf(join(root, `proc/${pid}/cmdline`)).split("\0");
  const at = words.indexOf(command);
  return at > 0 && words.slice(0, at).some((word) => isOurScript(root, pid, word));
}

export function findProcesses(command: "agent" | "daemon", root = "/"): number[] {
  const pids = (unlessGone(() => readdirSync(join(root, "proc"))) ?? []).map(Number).filter(Number.isInteger);
  return pids.filter((pid) => runsCommand(pid, command, root));
}

export function hasOpen(pid: number, path: string): boolean {
  const descriptors = unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
  return descriptors.some((name) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${name}`)) === path);
}

const startTicks = (pid: number): number =>
  Number(
    textOf(`/proc/${pid}/stat`)
      .replace(/^.*\) /s, "")
      .split(" ")[19],
  );

/** In milliseconds since the epoch, or 0 if it has ended. It counts from our own start, since LXC fakes the uptime. */
export function startOf(pid: number): number {
  return performance.timeOrigin + (1000 * (startTicks(pid) - startTicks(process.pid))) / TICKS_A_SECOND || 0;
}
