import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { closeSync, constants, fstatSync, mkdirSync, openSync, readdirSync, rmSync, writeSync } from "node:fs";
import type { Socket } from "node:net";
import { join, relative } from "node:path";
import { codeOf, messageOf, UserError } from "../../../base/errors.js";
import { readKernelFile } from "../../kernel-files.js";
import { writeGroupFile } from "../kernel-controls.js";

/** Writing `text` to `path` takes one setting back. */
export type Undo = { path: string; text: string };

/** Its input closes when this process ends, however it ends. The units' ExecStopPost reads the same file. */
const GUARD = `trap '' HUP INT TERM; read -r nothing
while read -r file value; do [ -n "$value" ] && echo "$value" >"$2/$file"; done <"$1"; rm -f "$1"`;

const LINE = /^((?:(?!\.\.\/)[^\s/]+\/)+(?:cpu|cpuset|io|blkio)\.[a-z_.]+) (\S.*)$/gm;

/**
 * What takes the loop's settings back, written down before they are made. If this process is killed, a shell that it
 * leaves behind replays the file. If that is killed too, the next agent does.
 */
export class UndoLog {
  private readonly prefix: string;
  private path: string;
  private guard: ChildProcess | undefined;

  /** `root` is the node's /sys/fs/cgroup. */
  constructor(
    private readonly dataDir: string,
    nodeId: string,
    private readonly root: string,
  ) {
    this.prefix = `held-${encodeURIComponent(nodeId)}-`;
    this.path = this.newPath();
  }

  /** Takes back what other processes have set on this node. One that still runs soon sets it again. */
  replayOthers(): void {
    for (const path of this.others()) {
      let isDone = true;
      for (const [, file, text] of (readKernelFile(path) ?? "").matchAll(LINE))
        isDone = this.replay(join(this.root, file!), text!) && isDone;
      if (isDone) this.remove(path);
    }
  }

  /** Starts the guard, unless it runs. It throws if it cannot, and then nothing may be set. */
  arm(): void {
    if (this.guard) return;
    const guard = spawn("/bin/sh", ["-c", GUARD, "swarmopt-guard", this.path, this.root], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      env: { PATH: "/usr/bin:/bin" },
    });
    const forget = (): void => {
      if (this.guard === guard) this.guard = undefined;
    };
    guard.on("error", forget).on("exit", forget).unref();
    if (guard.pid === undefined)
      throw new UserError("/bin/sh cannot be started, so nothing would lift a hold if the agent were killed");
    (guard.stdin as Socket).on("error", () => {}).unref();
    this.guard = guard;
  }

  /** One write, padded over what was there: a rename could wait for the very disk that is contended. */
  save(entries: readonly Undo[]): void {
    if (entries.length === 0) return this.remove(this.path);
    this.arm();
    const text = entries.map((entry) => `${relative(this.root, entry.path)} ${entry.text}\n`).join("");
    let descriptor: number | undefined;
    try {
      mkdirSync(this.dataDir, { recursive: true, mode: 0o750 });
      descriptor = openSync(this.path, constants.O_WRONLY | constants.O_CREAT, 0o640);
      const padded = Buffer.from(text.padEnd(fstatSync(descriptor).size, "\n"));
      if (writeSync(descriptor, padded, 0, padded.length, 0) < padded.length) throw new Error("ENOSPC");
    } catch (error) {
      throw new UserError(
        `holds cannot be recorded in ${this.dataDir.slice(0, 300)} (${codeOf(error) ?? messageOf(error)}). Give the agent a --data-dir that it may write to`,
      );
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }

  /** The guard replays whatever is still written down, and ends. */
  disarm(): void {
    this.guard?.stdin?.destroy();
    this.guard = undefined;
    // A guard that ends late must not remove its successor's file.
    this.path = this.newPath();
  }

  private newPath(): string {
    return join(this.dataDir, `${this.prefix}${randomBytes(4).toString("hex")}.txt`);
  }

  private others(): string[] {
    try {
      const names = readdirSync(this.dataDir).filter((name) => name.startsWith(this.prefix));
      return names.map((name) => join(this.dataDir, name)).filter((path) => path !== this.path);
    } catch {
      return [];
    }
  }

  /** False if the file is there and will not take it, as for a user who is not root. */
  private replay(path: string, text: string): boolean {
    try {
      writeGroupFile(path, text);
      return true;
    } catch {
      return readKernelFile(path) === undefined;
    }
  }

  private remove(path: string): void {
    try {
      rmSync(path, { force: true });
    } catch {
      // Replaying it again does no harm.
    }
  }
}
