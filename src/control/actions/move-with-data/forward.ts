import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { formatDuration, MINUTE, SECOND } from "../../../base/units.js";
import { digest, ownerSpec } from "../../../cluster/specs.js";
import { isServing, type LiveTask } from "../../../cluster/swarm.js";
import { isTied, replicasOf, tied } from "../../../cluster/tie.js";
import { COPY_PORT, type CopyProgress } from "../../../protocol/job.js";
import { syncGuards } from "../../data/guards.js";
import type { JobSetting } from "../../data/job-spec.js";
import { type Job, JOB_TIME, JobError } from "../../data/jobs.js";
import { changeDataRecord, readDataRecord, withKept, withSharers } from "../../data/record.js";
import { tendTies, tieTo } from "../../data/ties.js";
import { countdown, persist } from "../../retry.js";
import type { Step } from "../action.js";
import { readLedger } from "../ledger.js";
import { describePause, isInForce } from "../pause.js";
import { hasEnded } from "../slots.js";
import { type DataMove, enter, jobsOf } from "./run.js";

/** The steps up to the commit. Whatever goes wrong in them becomes a setback, and the ending then undoes the move. */

const listeningSchema = z.object({ listening: z.literal(true) });
const progressSchema: z.ZodType<CopyProgress> = z.object({
  pass: z.number(),
  doneBytes: z.number(),
  totalBytes: z.number(),
  sentBytes: z.number(),
  lastPassMs: z.number().optional(),
  unreachable: z.string().optional(),
});
const copiedSchema = z.object({ files: z.number(), bytes: z.number(), sentBytes: z.number() });

/** The target pulls the services' images before it listens. */
const PULL_TIME = 6 * JOB_TIME;

class Aborted extends JobError {}

const longestDowntime = ({ maxDowntimeMs, journal }: DataMove): number =>
  maxDowntimeMs ?? Math.max(MINUTE, 3 * journal.expectedDowntimeMs);

async function insistOnUnchanged({ swarm, journal }: DataMove): Promise<void> {
  for (const { id, service, spec } of journal.services) {
    const stored = await persist(() => swarm.service(id));
    if (!stored) throw new Aborted(`${service} was removed meanwhile`);
    if (digest(ownerSpec(stored.spec)) !== spec) throw new Aborted(`${service} was deployed or scaled meanwhile`);
  }
}

async function insistOnConsent(run: DataMove): Promise<void> {
  if (run.signal?.aborted) throw new Aborted("swarmopt was told to stop");
  const { pause } = await persist(() => readLedger(run.swarm));
  if (isInForce(pause, Date.now())) throw new Aborted(describePause(pause).replace(/\.$/, ""));
  await insistOnUnchanged(run);
}

/** The receiver is asked first, since the sender only learns that it has gone. */
async function tasksOf(run: DataMove, copiers: readonly Job[]): Promise<(LiveTask | undefined)[]> {
  const jobs = jobsOf(run);
  const hasFailed = (task: LiveTask | undefined): task is LiveTask =>
    !!task && hasEnded(task) && task.state !== "complete";
  const read = (): Promise<(LiveTask | undefined)[]> => Promise.all(copiers.map((job) => jobs.taskOf(job)));
  const tasks = await read();
  if (!tasks.some(hasFailed)) return tasks;
  await sleep(SECOND / 2);
  const failures = await Promise.all(
    (await read()).flatMap((task, index) => (hasFailed(task) ? jobs.failure(copiers[index]!, task) : [])),
  );
  throw new JobError(failures.map(({ message }) => message).join("; ") || "a job was removed");
}

/** Watches the copiers until the last of them says something that `isEnough`. A silent node holds nothing up. */
async function watchUntil<T>(
  run: DataMove,
  copiers: readonly Job[],
  schema: z.ZodType<T>,
  isEnough: (said: T) => boolean,
  timeoutMs = Infinity,
): Promise<{ said: T; task: LiveTask }> {
  const jobs = jobsOf(run);
  let asking: Promise<unknown> | undefined;
  let said: T | undefined;
  for (let look = 0, expired = countdown(timeoutMs); !expired(); look++) {
    await insistOnConsent(run);
    const task = (await tasksOf(run, copiers)).at(-1);
    for (const job of copiers) await jobs.insistOnNode(job);
    if (task?.state === "running") {
      asking ??= jobs.progressOf(task, schema).then((latest) => {
        [said, asking] = [latest ?? said, undefined];
      });
      await Promise.race([asking, sleep(SECOND, undefined, { ref: false })]);
      if (said !== undefined && isEnough(said)) return { said, task };
    }
    await sleep(look < 30 ? 100 : SECOND);
  }
  throw jobs.fail(copiers.at(-1)!, `the copy did not start within ${formatDuration(timeoutMs)}`);
}

async function guard(run: DataMove): Promise<void> {
  const { from, to, carried, services, image, olderCopies, unguarded } = run.journal;
  run.onProgress?.({ stage: "preparing" });
  const entries = carried.map(({ source, bytes }) => ({ source, node: from.id, bytes }));
  await changeDataRecord(run, (record) => {
    const nodes = record.nodes.map((node) =>
      unguarded.includes(node.id) ? { ...node, fault: "a guard is missing" } : node,
    );
    return withSharers(withKept({ ...record, image, nodes }, entries), services);
  });
  await syncGuards(run, jobsOf(run), { retry: true, olderCopies });
  const target = (await persist(() => readDataRecord(run.swarm))).nodes.find(({ id }) => id === to.id);
  const taken = carried.find(({ source }) => target?.unguarded.includes(source));
  if (target?.fault !== undefined) throw new JobError(target.fault);
  if (taken) throw new JobError(`${to.hostname} has a volume named ${taken.source}`);
}

async function tie(run: DataMove): Promise<void> {
  await insistOnConsent(run);
  await tendTies(
    run,
    run.journal.services.map(({ id }) => id),
    true,
  );
}

/** Starts both copiers, and gives the sender's word once its passes are short or it cannot connect. */
async function runCopiers(run: DataMove, link: NonNullable<JobSetting["link"]>): Promise<CopyProgress> {
  const { id, from, to, carried, images, stopMs } = run.journal;
  const jobs = jobsOf(run);
  const receiving = { do: "receive", id, carried, images, isPrepared: run.copiers !== undefined } as const;
  const receiver = await jobs.start(to, receiving, { image: to.imageId, link });
  const { task } = await watchUntil(run, [receiver], listeningSchema, () => true, PULL_TIME);
  const target = (await persist(() => run.swarm.nodes())).find((node) => node.id === to.id);
  const host = (link.network ? task.addresses?.[0]?.split("/")[1] : target?.address) ?? to.hostname;
  const stopSeconds = (stopMs + 2 * MINUTE) / SECOND;
  const sending = { do: "send", id, carried, host, bytesPerSecond: run.bytesPerSecond, stopSeconds } as const;
  const sender = await jobs.start(from, sending, { image: from.imageId, link });
  run.copiers = { sender, receiver };
  const { said } = await watchUntil(run, [receiver, sender], progressSchema, (progress) => {
    if (progress.unreachable !== undefined) return true;
    run.onProgress?.({ stage: "copying", ...progress });
    return progress.lastPassMs !== undefined;
  });
  return said;
}

/** An overlay network needs no port opened. But after a crash of an engine, its gossip or its devices can stay broken. */
async function copy(run: DataMove): Promise<void> {
  const jobs = jobsOf(run);
  await jobs.upload();
  const network = await jobs.create("networks", (common) => ({ ...common, Driver: "overlay" }));
  const key = await jobs.create("secrets", (common) => ({ ...common, Data: randomBytes(32).toString("base64") }));
  let said = await runCopiers(run, { network, key }).catch((error: unknown) => {
    if (error instanceof JobError && /sandbox join failed|Pool overlaps/.test(error.message)) return undefined;
    throw error;
  });
  if (!said || said.unreachable !== undefined) {
    await jobs.stopAll();
    said = await runCopiers(run, { key });
  }
  if (said.unreachable !== undefined)
    throw new JobError(
      `neither an overlay network nor the nodes' own carries the copy. ${said.unreachable} Open UDP 4789 and port 7946, or TCP ${COPY_PORT}, between the two nodes`,
    );
  const expected = said.lastPassMs!;
  if (expected > longestDowntime(run))
    throw new JobError(
      `it would be down for ${formatDuration(expected)} or more, over the limit of ${formatDuration(longestDowntime(run))}. Move it when it writes less, or raise --rate or --max-downtime`,
    );
}

async function close(run: DataMove): Promise<void> {
  const { id, from, carried } = run.journal;
  const objection = await run.objection?.();
  if (objection !== undefined) throw new Aborted(objection.replace(/\.$/, ""));
  await insistOnConsent(run);
  await enter(run, "closing");
  await jobsOf(run).run(from, { do: "close", id, carried }, { image: from.imageId, timeoutMs: MINUTE });
}

async function stop(run: DataMove): Promise<void> {
  const { from, services } = run.journal;
  await insistOnConsent(run);
  await tasksOf(run, [run.copiers!.receiver, run.copiers!.sender]);
  const record = await persist(() => readDataRecord(run.swarm));
  run.onProgress?.({ stage: "stopping" });
  run.stoppedAt = performance.now();
  await Promise.all(
    services.map(({ id }) =>
      run.writer.editService(id, ({ spec }) =>
        tied(spec, { ...tieTo(from.id, spec, record), stopped: replicasOf(ownerSpec(spec)) }),
      ),
    ),
  );
}

async function verify(run: DataMove): Promise<void> {
  const { swarm, journal } = run;
  const copiers = [run.copiers!.receiver, run.copiers!.sender];
  const limit = journal.stopMs + longestDowntime(run);
  for (let look = 1, expired = countdown(limit); ; look++) {
    if ((await tasksOf(run, copiers)).every((task) => task?.state === "complete")) break;
    if (expired()) throw new JobError(`the last pass did not end within ${formatDuration(limit)}`);
    if (look % 20 === 0) {
      await insistOnConsent(run);
      for (const job of copiers) await jobsOf(run).insistOnNode(job);
    }
    await sleep(40);
  }
  for (const { id, service } of journal.services) {
    const [stored, tasks] = await persist(() => Promise.all([swarm.service(id), swarm.tasks("service", id)]));
    if (!stored || !isTied(stored.spec) || tasks.some(isServing))
      throw new Aborted(`${service} was deployed meanwhile`);
  }
}

async function commit(run: DataMove): Promise<void> {
  await insistOnUnchanged(run);
  await enter(run, "committed");
}

/** For the report alone, so it is read only once the service runs again. */
export async function readCopied(run: DataMove): Promise<void> {
  const sender = run.copiers?.sender;
  const task = sender && (await jobsOf(run).taskOf(sender));
  if (task?.state === "complete")
    run.copied = await jobsOf(run)
      .resultOf(sender!, task, copiedSchema)
      .catch(() => undefined);
}

export const FORWARD: Step<DataMove>[] = Object.entries({ guard, tie, copy, close, stop, verify, commit }).map(
  ([name, perform]) => ({
    name,
    async perform(run) {
      if (run.setback) return false;
      try {
        await perform(run);
        return true;
      } catch (error) {
        if (!(error instanceof JobError)) throw error;
        run.setback = { reason: error.message, isAborted: error instanceof Aborted || run.signal?.aborted };
        return false;
      }
    },
  }),
);
