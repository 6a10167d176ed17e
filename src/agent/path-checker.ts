import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { packageFile } from "../base/files.js";
import type { Log } from "../base/log.js";
import { MINUTE, SECOND } from "../base/units.js";
import type { PathFact } from "../protocol/report.js";
import { steadyNow } from "./counters.js";
import { FailureLog } from "./failure-log.js";

const FACTS_LAST = MINUTE;
const START_DEADLINE = 10 * SECOND;
const PATH_DEADLINE = SECOND;
const LONGEST_WAIT = 3 * SECOND;
/** A process that waits on some file systems cannot be killed. No more are started while this many linger. */
const MOST_PROBES = 4;

/**
 * Checks host paths in a short-lived process. A call into a dead network mount never returns, and in this process it
 * would take one of Node's few I/O threads for good, and block the exit.
 */
export class PathChecker {
  private readonly known = new Map<string, { fact?: PathFact; expires: number }>();
  private readonly probes = new Set<ChildProcess>();
  private readonly closed = new AbortController();
  private readonly failureLog: FailureLog;
  private refreshing: Promise<void> | undefined;

  constructor(
    private readonly hostRoot: string,
    log: Log,
    private readonly program = packageFile("dist/agent/path-probe.js"),
  ) {
    this.failureLog = new FailureLog(log, {
      failed: "Cannot check some host paths; tasks that need them will not move here",
      recovered: "Host paths answer again",
    });
  }

  /** The facts that can be had soon. A path that hangs, or that we may not see, is left out. */
  async check(paths: string[]): Promise<PathFact[]> {
    const now = steadyNow();
    for (const [path, { expires }] of this.known) if (expires <= now) this.known.delete(path);
    const wanted = [...new Set(paths)].filter((path) => path.startsWith("/"));
    const due = wanted.filter((path) => !this.known.has(path));
    if (due.length > 0) {
      this.refreshing ??= this.refresh(due).finally(() => (this.refreshing = undefined));
      await Promise.race([this.refreshing, sleep(LONGEST_WAIT, undefined, { ref: false })]);
    }
    return wanted.flatMap((path) => this.known.get(path)?.fact ?? []);
  }

  close(): void {
    this.closed.abort();
    for (const probe of this.probes) this.dismiss(probe);
  }

  private async refresh(paths: string[]): Promise<void> {
    const unanswered: string[] = [];
    let probe: ChildProcess | undefined;
    for (const path of paths) {
      if (this.closed.signal.aborted) return;
      let fact: PathFact | undefined;
      try {
        probe ??= await this.start();
        probe.send(path);
        fact = await this.answer(probe, PATH_DEADLINE);
      } catch {
        if (probe) this.dismiss(probe);
        probe = undefined;
      }
      if (!fact) unanswered.push(path);
      this.known.set(path, { fact, expires: steadyNow() + FACTS_LAST });
    }
    if (probe) this.dismiss(probe);
    if (unanswered.length > 0) this.failureLog.failed(`No answer, or no permission: ${unanswered.join(", ")}`);
    else this.failureLog.cleared();
  }

  private async start(): Promise<ChildProcess> {
    if (this.probes.size >= MOST_PROBES) throw new Error("Too many probes are stuck");
    const probe = fork(this.program, [this.hostRoot], { execArgv: [], env: {}, stdio: "ignore" });
    this.probes.add(probe);
    probe.on("exit", () => this.probes.delete(probe)).on("error", () => this.probes.delete(probe));
    try {
      await this.answer(probe, START_DEADLINE);
      return probe;
    } catch (error) {
      this.dismiss(probe);
      throw error;
    }
  }

  private async answer(probe: ChildProcess, deadline: number): Promise<PathFact | undefined> {
    const [message] = await once(probe, "message", { signal: AbortSignal.timeout(deadline) });
    return (message as { fact?: PathFact }).fact;
  }

  private dismiss(probe: ChildProcess): void {
    probe.kill("SIGKILL");
    probe.unref();
    probe.channel?.unref();
  }
}
