import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../../base/errors.js";
import { printable, shellWord } from "../../../base/text.js";
import { formatDuration, MINUTE, SECOND } from "../../../base/units.js";
import { digest } from "../../../cluster/specs.js";
import { isServing } from "../../../cluster/swarm.js";
import { isTied, replicasOf, tied, tieOf, untied } from "../../../cluster/tie.js";
import { bringHome } from "../../data/bring-home.js";
import { doChores, syncGuards } from "../../data/guards.js";
import { JobError, runsJobs } from "../../data/jobs.js";
import { changeDataRecord, type Chore, keptOf, readDataRecord, withKept, withoutKept } from "../../data/record.js";
import { isStopping, readStanding, type Standing, tendTies, wantedTie } from "../../data/ties.js";
import { countdown, persist, until } from "../../retry.js";
import type { Step } from "../action.js";
import { readLedger } from "../ledger.js";
import { hasCrashed, hasEnded, isWanted } from "../slots.js";
import { readCopied } from "./forward.js";
import { type DataMove, type Details, details, jobsOf } from "./run.js";

/** The steps that end a move, whether it stopped before its commit or after. Each reads what it needs, and can be repeated. */

const CRASHES_AWAITED = 3;

const isCommitted = ({ journal }: DataMove): boolean => journal.phase === "committed";
const homeOf = (run: DataMove): Details["from"] => (isCommitted(run) ? run.journal.to : run.journal.from);

/** A commit that timed out may have been written. The renewal comes first, so that it can no longer be. */
async function decide(run: DataMove): Promise<boolean> {
  if (isCommitted(run)) return false;
  const { journal } = await persist(async () => {
    await run.lease.renew();
    return readLedger(run.swarm);
  });
  run.journal.phase = details.parse(journal).phase;
  if (isCommitted(run)) return false;
  run.onProgress?.({ stage: "undoing" });
  return jobsOf(run).stopAll();
}

async function isAnyStopping(run: DataMove, nodeId: string): Promise<boolean> {
  const standings = await Promise.all(run.journal.services.map(({ id }) => readStanding(run.swarm, id)));
  return standings.some((standing) => standing && isStopping(standing, nodeId));
}

/** The services wait for this, so it is tried for as long as the move may take. After that the journal stays open. */
async function open(run: DataMove): Promise<boolean> {
  const { swarm, journal, timeoutMs } = run;
  if (journal.phase === "copying") return false;
  const [home, order] = [
    homeOf(run),
    { do: isCommitted(run) ? "open" : "reopen", id: journal.id, carried: journal.carried } as const,
  ];
  let cause = "it is not up and active";
  for (let attempt = 0, expired = countdown(timeoutMs); ; attempt++) {
    const node = (await persist(() => swarm.nodes())).find(({ id }) => id === home.id);
    if (!node) return (run.isStranded = true);
    // A task that started beside one that is still stopping would be a second writer.
    if (runsJobs(node) && (isCommitted(run) || !(await isAnyStopping(run, home.id))))
      try {
        // The image's id spares a question to the registry, but the image may have been pruned since.
        await jobsOf(run).run(node, order, { image: attempt === 0 ? home.imageId : undefined, timeoutMs: 2 * MINUTE });
        return true;
      } catch (error) {
        if (!(error instanceof JobError)) throw error;
        cause = error.message;
      }
    if (expired() || (attempt > 0 && run.signal?.aborted && run.failure === undefined && !runsJobs(node)))
      throw new UserError(
        printable(
          `The move of ${journal.service} waits for ${home.hostname}, which has its data whole: ${cause}. Once that is cured, a daemon or \`swarmopt recover\` starts the service there.`,
        ),
      );
    await sleep(attempt === 0 ? 100 : SECOND / 2);
  }
}

/** Says whether it wrote. A deploy may have replaced our spec, and then its tasks may be among the guards. */
async function pointHome(run: DataMove, standing: Standing, home: string): Promise<boolean> {
  const { id, spec } = standing.stored;
  const mark = tieOf(spec);
  if (!mark || (!mark.trial && mark.stopped === undefined && mark.nodes[0] === home))
    return (await bringHome(run.swarm, standing)).state !== "home";
  if (isStopping(standing, home)) return true;
  const tie = wantedTie(standing);
  return run.writer.editService(id, (now) => (tie ? tied(now.spec, tie) : untied(now.spec)));
}

/** Its task may have used up `max_attempts` on the closed volume, and only a new slot gets new ones. */
async function revive(run: DataMove, serviceId: string): Promise<void> {
  const standing = await readStanding(run.swarm, serviceId);
  const tie = standing && wantedTie(standing);
  if (!tie || run.journal.phase !== "closing" || standing.tasks.some((task) => isWanted(task) && !hasEnded(task)))
    return;
  const wrote = await run.writer.editService(serviceId, ({ spec }) =>
    replicasOf(spec) ? tied(spec, { ...tie, stopped: replicasOf(spec) }) : undefined,
  );
  if (wrote)
    await until(
      async () =>
        !(await run.swarm.tasks("service", serviceId)).some(({ id }) => standing.tasks.some((task) => task.id === id)),
      5 * SECOND,
    );
}

/** Gives why the service does not run, if it does not. */
async function startService(run: DataMove, { id, service }: Details["services"][number]): Promise<string | undefined> {
  const home = homeOf(run);
  await revive(run, id);
  const since = Math.max(0, ...(await persist(() => run.swarm.tasks("service", id))).map(({ createdAt }) => createdAt));
  const see = `See \`docker service ps ${shellWord(service)}\``;
  for (const expired = countdown(run.timeoutMs); !expired(); await sleep(50)) {
    const standing = await readStanding(run.swarm, id);
    if (!standing) return undefined;
    if (await persist(async () => pointHome(run, (await readStanding(run.swarm, id)) ?? standing, home.id))) continue;
    const { stored, tasks, nodes } = standing;
    if (tieOf(stored.spec)?.stopped !== undefined) continue;
    const there = tasks.filter(({ nodeId }) => nodeId === home.id);
    if (there.filter(isServing).length >= (replicasOf(stored.spec) ?? 0)) return undefined;
    if (!nodes.some((node) => node.id === home.id && node.state !== "down" && node.availability === "active"))
      return `${service} waits for ${home.hostname}`;
    const crashes = there.filter((task) => hasCrashed(task) && task.createdAt > since);
    if (crashes.length >= CRASHES_AWAITED)
      return `${service} keeps failing there (${crashes.at(-1)!.error ?? "it exits"}). ${see}`;
    if (run.failure !== undefined || (run.journal.phase === "copying" && isTied(stored.spec) && there.length === 0))
      return undefined;
  }
  return `${service} is not running after ${formatDuration(run.timeoutMs)}. ${see}`;
}

async function start(run: DataMove): Promise<boolean> {
  const { carried, to, services, phase } = run.journal;
  if (isCommitted(run)) {
    run.onProgress?.({ stage: "starting" });
    await changeDataRecord(run, (record) =>
      withKept(
        record,
        carried.map(({ source }) => ({ source, node: to.id })),
      ),
    );
  } else if (!keptOf(await persist(() => readDataRecord(run.swarm)), carried[0]!.source)) return false;
  const faults = await Promise.all(services.map((service) => startService(run, service)));
  run.notRunning = faults.find((fault) => fault !== undefined);
  if (run.stoppedAt !== undefined && !run.notRunning) run.downtimeMs = Math.round(performance.now() - run.stoppedAt);
  return phase !== "copying";
}

/** Writes the spec again, which restarts nothing, so that no rollback stops the service or sends it back. */
async function scrub(run: DataMove): Promise<boolean> {
  let wrote = false;
  for (const { id } of run.journal.services)
    wrote =
      (await run.writer.editService(id, ({ spec, previousSpec }) => {
        const before = tieOf(previousSpec);
        const isOurs = before && (before.stopped !== undefined || before.trial || before.nodes[0] !== homeOf(run).id);
        if (!isOurs || digest(previousSpec) === digest(spec)) return undefined;
        return tieOf(spec) ? tied(spec, tieOf(spec)!) : spec;
      })) || wrote;
  return wrote;
}

/** A service that was not kept before is not kept afterwards, unless only its guards now keep it from an empty volume. */
async function releaseAgain(run: DataMove): Promise<void> {
  const { newlyKept, services, from } = run.journal;
  const { chores } = await persist(() => readDataRecord(run.swarm));
  const isAtHome = async (): Promise<boolean> =>
    (await Promise.all(services.map(({ id }) => readStanding(run.swarm, id)))).every(
      (standing) =>
        !standing ||
        standing.tasks.filter((task) => isServing(task) && task.nodeId === from.id).length >=
          (replicasOf(standing.stored.spec) ?? 0),
    );
  if (newlyKept.length === 0 || run.notRunning || chores.some(({ node }) => node === from.id)) return;
  if (!(await until(isAtHome, 0))) return;
  await changeDataRecord(run, (record) => withoutKept(record, newlyKept));
  await tendTies(
    run,
    services.map(({ id }) => id),
    true,
  );
}

async function tidy(run: DataMove): Promise<boolean> {
  const { id, from, to, carried } = run.journal;
  // The work below restores nothing that a service waits for, but stopping half way would only leave it to `recover`.
  const context = { ...run, signal: undefined };
  run.onProgress?.({ stage: "tidying" });
  await readCopied(run);
  const chore = (node: string, order: Chore["do"]): Chore => ({ node, do: order, id, carried });
  // With the source gone for good, what reached the target may be all that there is.
  const undoing = run.isStranded ? [] : [chore(from.id, "reopen"), chore(to.id, "discard")];
  const chores = isCommitted(run) ? [chore(from.id, "retire")] : undoing;
  await changeDataRecord(run, (record) => ({
    ...record,
    image: run.journal.image,
    chores: [...record.chores.filter((each) => each.id !== id), ...chores],
  }));
  const jobs = jobsOf(run);
  await jobs.stopAll();
  await doChores(context, jobs);
  if (!isCommitted(run)) await releaseAgain(context);
  await syncGuards(context, jobs);
  await jobs.close();
  return true;
}

export const ENDING: Step<DataMove>[] = Object.entries({ abandon: decide, open, start, scrub, tidy }).map(
  ([name, perform]) => ({ name, perform }),
);
