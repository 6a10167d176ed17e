import { fork } from "node:child_process";
import { packageFile } from "../../base/files.js";
import { MINUTE } from "../../base/units.js";
import type { InputOf, OutputOf, SlowJob, SlowReply, SlowRequest } from "./slow-jobs.js";

const LONGEST_JOB = 5 * MINUTE;

/** Runs slow jobs in turn, each in a process of its own, so that none can delay a round or take the daemon down. */
export class SlowRunner {
  private queue: Promise<unknown> = Promise.resolve();
  private readonly closed = new AbortController();

  constructor(private readonly dataDir: string) {}

  private start(request: SlowRequest): Promise<unknown> {
    const { signal } = this.closed;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const child = fork(packageFile("dist/server/dashboard/slow-main.js"), {
        execArgv: [],
        serialization: "advanced",
        stdio: ["ignore", "ignore", "ignore", "ipc"],
        killSignal: "SIGKILL",
        timeout: LONGEST_JOB,
        signal,
      });
      child.on("message", (reply: SlowReply) =>
        "fault" in reply ? reject(new Error(reply.fault)) : resolve(reply.value),
      );
      child.on("error", reject);
      child.on("close", (code, ending) => reject(new Error(`Its process ended with ${ending ?? `code ${code}`}.`)));
      child.send(request);
    });
  }

  run<Job extends SlowJob>(job: Job, input: InputOf<Job>): Promise<OutputOf<Job>> {
    const done = this.queue.then(() => this.start({ job, dataDir: this.dataDir, input }));
    this.queue = done.catch(() => {});
    return done as Promise<OutputOf<Job>>;
  }

  close(): void {
    this.closed.abort();
  }
}
