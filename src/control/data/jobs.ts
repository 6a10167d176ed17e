import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import type { z } from "zod";
import { UserError } from "../../base/errors.js";
import { packageFile } from "../../base/files.js";
import { printable } from "../../base/text.js";
import { formatDuration, MINUTE, SECOND } from "../../base/units.js";
import {
  type JobApi,
  type JobPart,
  type LiveNode,
  type LiveTask,
  type Swarm,
  SwarmError,
} from "../../cluster/swarm.js";
import { JOB_LABEL, JOB_PREFIX, LINE_PREFIX, type LineKind, type Order } from "../../protocol/job.js";
import { newId } from "../actions/ids.js";
import type { Lease } from "../actions/lease.js";
import { hasEnded } from "../actions/slots.js";
import { countdown, persist } from "../retry.js";
import { jobSpec, type JobSetting } from "./job-spec.js";

/** One-off jobs, by which code reaches a node that has no agent. */

/** In the order of their removal. The config goes last, so that it shows whether anything is left. */
const PARTS: JobPart[] = ["services", "secrets", "networks", "configs"];
/** The first job on a node may have to pull the image. */
export const JOB_TIME = 5 * MINUTE;
const LOG_TIME = 3 * SECOND;
const LOG_TRIES = 3;

/** A job failed, or its node cannot run it. The swarm itself still answers. */
export class JobError extends UserError {}

export type Job = { serviceId: string; node: Pick<LiveNode, "id" | "hostname"> };
export type JobOptions = Pick<JobSetting, "link"> & { image?: string; timeoutMs?: number; signal?: AbortSignal };

/** `state` is `unknown` for a moment after each election, which is no reason to give up. */
export function whyNoJobs(node: LiveNode | undefined): string | undefined {
  if (!node) return "it has left the swarm";
  if (node.platform && node.platform.os !== "linux") return "it does not run Linux";
  if (node.state === "down" || node.state === "disconnected") return `it is ${node.state}`;
  return { active: undefined, pause: "it is paused", drain: "it is drained" }[node.availability];
}

export const runsJobs = (node: LiveNode): boolean => node.state === "ready" && whyNoJobs(node) === undefined;

function apiOf({ jobs }: Swarm): JobApi {
  if (!jobs) throw new JobError("This swarm cannot run jobs.");
  return jobs;
}

function linesOf(log: string, kind: LineKind): string[] {
  return Array.from(log.matchAll(new RegExp(`${LINE_PREFIX} ${kind} ([\\w+/=]+)`, "g")), ([, text]) => text!);
}

const decoded = (text: string): unknown => JSON.parse(Buffer.from(text, "base64").toString());

/** Removes every part of the jobs whose owner `isOver`, and says whether there were any. */
export async function removeJobs(swarm: Swarm, isOver: (owner: string) => boolean, parts = PARTS): Promise<boolean> {
  const api = apiOf(swarm);
  let found = false;
  for (const part of parts)
    for (const { id, owner } of await persist(() => api.list(part)))
      if (isOver(owner)) {
        found = true;
        // A network counts as in use until Swarm has told its tasks to end.
        for (const expired = countdown(10 * SECOND); ; await sleep(100))
          try {
            await persist(() => api.remove(part, id));
            break;
          } catch (error) {
            if (expired()) throw error;
          }
      }
  return found;
}

/** The jobs of one action or survey. With a lease, each starts only while that is held. */
export class Jobs {
  private program: Promise<JobSetting["program"]> | undefined;

  constructor(
    private readonly swarm: Swarm,
    private readonly owner: string,
    readonly image: string,
    private readonly lease?: Lease,
  ) {}

  /** Each try has a name of its own, since a write that timed out may have been made. */
  create(part: JobPart, specOf: (common: { Name: string; Labels: object }) => object): Promise<JobSetting["program"]> {
    return persist(async () => {
      const name = `${JOB_PREFIX}${newId()}`;
      await this.lease?.renew();
      const id = await apiOf(this.swarm).create(part, specOf({ Name: name, Labels: { [JOB_LABEL]: this.owner } }));
      return { id, name };
    }, MINUTE);
  }

  upload(): Promise<JobSetting["program"]> {
    const bundle = (): string => readFileSync(packageFile("dist/job.cjs")).toString("base64");
    return (this.program ??= this.create("configs", (common) => ({ ...common, Data: bundle() })));
  }

  async start(node: Job["node"], order: Order, { image = this.image, link }: JobOptions = {}): Promise<Job> {
    const argument = gzipSync(JSON.stringify(order)).toString("base64");
    const setting = { nodeId: node.id, image, program: await this.upload(), argument, link };
    const { id } = await this.create("services", (common) => jobSpec(common, setting));
    return { serviceId: id, node };
  }

  async taskOf({ serviceId }: Job): Promise<LiveTask | undefined> {
    return (await persist(() => this.swarm.tasks("service", serviceId)))[0];
  }

  /** The latest that it has said of its progress, if its node answers. */
  async progressOf<T>(task: LiveTask, schema: z.ZodType<T>): Promise<T | undefined> {
    const query = { tail: 1, last: `${LINE_PREFIX} progress`, timeoutMs: LOG_TIME };
    const log = await apiOf(this.swarm).output(task.id, query);
    const last = linesOf(log, "progress").at(-1);
    return last === undefined ? undefined : schema.safeParse(decoded(last)).data;
  }

  private async logOf(task: LiveTask): Promise<string> {
    const query = { tail: 1000, last: `${LINE_PREFIX} end`, timeoutMs: LOG_TIME };
    for (let attempt = 1; ; attempt++) {
      const log = await apiOf(this.swarm).output(task.id, query);
      if (linesOf(log, "end").length > 0 || attempt === LOG_TRIES) return log;
      await sleep(200);
    }
  }

  fail({ node }: Job, cause: string): JobError {
    return new JobError(printable(`on ${node.hostname}, ${cause.replace(/\.$/, "")}`));
  }

  async failure(job: Job, task: LiveTask): Promise<JobError> {
    const [fault] = /exit \(1\)/.test(task.error ?? "") ? linesOf(await this.logOf(task), "fault") : [];
    if (fault !== undefined) return this.fail(job, String(decoded(fault)));
    const cause = task.error ?? task.state;
    return this.fail(
      job,
      /image|executable/i.test(cause)
        ? `a job cannot run on ${this.image} (${cause}). Pull that image there, or set nodeImage to one with Node 20 or later`
        : `a job ended early (${cause})`,
    );
  }

  async resultOf<T>(job: Job, task: LiveTask, schema: z.ZodType<T>): Promise<T> {
    const log = await this.logOf(task);
    if (linesOf(log, "end").length === 0) throw this.fail(job, "Docker did not give a job's log");
    return schema.parse(decoded(linesOf(log, "result").join("")));
  }

  /** Resolves once it has ended well. */
  async finish(job: Job, { timeoutMs = JOB_TIME, signal }: JobOptions = {}): Promise<LiveTask> {
    const expired = countdown(timeoutMs);
    for (let look = 1; ; look++) {
      const task = await this.taskOf(job);
      if (task?.state === "complete") return task;
      if (task && hasEnded(task)) throw await this.failure(job, task);
      if (signal?.aborted) throw new JobError("swarmopt was told to stop");
      if (expired()) throw this.fail(job, `a job did not end within ${formatDuration(timeoutMs)}`);
      if (look % 20 === 0) {
        await this.insistOnNode(job);
        if (!task && !(await persist(() => this.swarm.service(job.serviceId))))
          throw this.fail(job, "a job was removed");
      }
      await sleep(look < 100 ? 40 : 250);
    }
  }

  async insistOnNode(job: Job): Promise<void> {
    const why = whyNoJobs((await persist(() => this.swarm.nodes())).find(({ id }) => id === job.node.id));
    if (why !== undefined) throw this.fail(job, `no job can run, since ${why}`);
  }

  async run(node: Job["node"], order: Order, options?: JobOptions): Promise<void> {
    const job = await this.start(node, order, options);
    await this.finish(job, options).finally(() => this.stop(job));
  }

  async ask<T>(node: Job["node"], order: Order, schema: z.ZodType<T>, options?: JobOptions): Promise<T> {
    const job = await this.start(node, order, options);
    try {
      return await this.resultOf(job, await this.finish(job, options), schema);
    } finally {
      await this.stop(job);
    }
  }

  private stop({ serviceId }: Job): Promise<void> {
    return persist(() => apiOf(this.swarm).remove("services", serviceId));
  }

  /** Ends the jobs that still run. */
  stopAll(): Promise<boolean> {
    return removeJobs(this.swarm, (owner) => owner === this.owner, ["services"]);
  }

  close(): Promise<boolean> {
    this.program = undefined;
    return removeJobs(this.swarm, (owner) => owner === this.owner);
  }
}

/** Gives `work` jobs of its own, and removes them afterwards. */
export async function withJobs<T>(
  { swarm, lease }: { swarm: Swarm; lease?: Lease },
  image: string,
  work: (jobs: Jobs) => Promise<T>,
): Promise<T> {
  const jobs = new Jobs(swarm, lease ? newId() : `${UNLEASED}${Date.now()}-${newId()}`, image, lease);
  try {
    return await work(jobs);
  } finally {
    await jobs.close().catch((error: unknown) => {
      if (!(error instanceof SwarmError)) throw error;
    });
  }
}

/** A survey takes no lease, so only its age shows that its process is gone. */
const UNLEASED = "survey-";
const LONGEST_SURVEY = 30 * MINUTE;

/** For whoever holds the lease, and has no jobs of their own. A person who asks for a recovery need not wait for that age. */
export function isAbandoned(owner: string, isAsked = false): boolean {
  if (isAsked || !owner.startsWith(UNLEASED)) return true;
  return Date.now() - Number.parseInt(owner.slice(UNLEASED.length)) > LONGEST_SURVEY;
}

export const resolveImage = (swarm: Swarm, image: string): Promise<string> => apiOf(swarm).resolve(image);

const AT_ONCE = 16;

/** What each node answered, or why it did not, by its id. */
export async function onEach<T>(
  nodes: readonly LiveNode[],
  work: (node: LiveNode) => Promise<T>,
): Promise<Map<string, T | JobError>> {
  const answers = new Map<string, T | JobError>();
  const queue = nodes.values();
  const worker = async (): Promise<void> => {
    for (const node of queue)
      answers.set(
        node.id,
        await work(node).catch((error: unknown) => (error instanceof JobError ? error : Promise.reject(error))),
      );
  };
  const failed = (await Promise.allSettled(Array.from({ length: AT_ONCE }, worker))).find(
    (ended) => ended.status === "rejected",
  );
  if (failed) throw failed.reason;
  return answers;
}
