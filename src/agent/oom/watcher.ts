import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Log } from "../../base/log.js";
import { MINUTE, SECOND } from "../../base/units.js";
import type { DockerClient } from "../../docker/client.js";
import { type ContainerLife, inspectLife, type TaskIdentity } from "../../docker/local-containers.js";
import { type ContainerEvent, readContainerEvents } from "../../docker/local-events.js";
import type { OomKillReport } from "../../protocol/report.js";
import type { Cgroups } from "../cgroups.js";
import { steadyNow } from "../counters.js";
import { FailureLog } from "../failure-log.js";
import { type KillCount, NodeKillCounter, type OwnCounts, readOwnCounts } from "./counters.js";
import { causeOf, type Evidence, wasKilled } from "./verdict.js";

/** Times here are by the wall clock, as those of Docker's events are. */

/** How long a task is given to end after a kill, before it is taken to have lived on. */
const SETTLE = 1.5 * SECOND;
/** How long after a kill Docker may tell of the end: freeing a large heap takes seconds. */
const DYING = 5 * SECOND;
const TOGETHER = SECOND;
/** A new agent looks this far back, since it may have been killed with the rest. */
const REPLAY = 5 * MINUTE;
const SIGKILLED = 137;

/** A running container. `group` is absent if its cgroup is out of sight. */
export type Running = { id: string; group?: string; limit?: number; startedAt: number };

export type OomWatcherOptions = {
  client: DockerClient;
  /** Absent where tasks are measured through `docker stats`. */
  kernel?: { cgroups: Cgroups; proc: string };
  running: () => Running[];
  onKills: (kills: OomKillReport[]) => void;
  log: Log;
  settle?: number;
};

/** The kills after `from`, up to `at`. */
type Counted = KillCount & { from: number; at: number; unclaimed: number };
/** `own` is the rise of the container's counts, to `total`. */
type Hit = { at: number; own: OwnCounts; total: OwnCounts };
/** A container's counts as last reported, the time up to which it is judged, and what it was when last seen. */
type Known = { counts?: OwnCounts; judgedTo?: number; seen?: Running };
type Suspect = { id: string; at: number; hit?: Hit; notice?: ContainerEvent; end?: ContainerEvent };

/**
 * Finds the OOM kills of a node's tasks. It reads the kernel's count at each sample and each container's end, and asks
 * Docker only when that has risen. Without the count, it asks at each sample.
 */
export class OomWatcher {
  private readonly counter: NodeKillCounter | undefined;
  private readonly failureLog: FailureLog;
  private readonly startedAt = Date.now();
  private readonly known = new LRUCache<string, Known>({ max: 10_000 });
  private readonly hits = new Map<string, Hit>();
  private counted: Counted[] = [];
  private hasCounts: boolean;
  private countedAt = this.startedAt;
  /** From when Docker's events have yet to be judged, if any have. */
  private owedSince: number | undefined = this.startedAt - REPLAY;
  private looking: Promise<void> | undefined;
  private closed = false;

  constructor(private readonly options: OomWatcherOptions) {
    const { kernel, log } = options;
    this.failureLog = new FailureLog(log, {
      failed: "Cannot look for OOM kills",
      recovered: "Looking for OOM kills again",
    });
    this.counter = kernel && new NodeKillCounter(kernel.cgroups, kernel.proc);
    this.hasCounts = this.counter?.read() !== undefined;
    for (const container of options.running()) this.recordOf(container.id).counts = this.ownCounts(container);
  }

  /** Resolves once what it has found is reported. Never rejects. */
  async check(): Promise<void> {
    if (this.closed) return;
    const [count, now] = [this.counter?.read(), Date.now()];
    this.hasCounts = count !== undefined;
    if (count?.kills) this.noteKills(count, now);
    if (!count || count.kills > 0) this.owedSince ??= this.countedAt - DYING;
    this.countedAt = now;
    if (this.owedSince !== undefined) await (this.looking ??= this.look().finally(() => (this.looking = undefined)));
  }

  close(): void {
    this.closed = true;
  }

  private recordOf(id: string): Known {
    return this.known.get(id) ?? this.known.set(id, {}).get(id)!;
  }

  private ownCounts({ group }: Running): OwnCounts | undefined {
    return this.options.kernel && group !== undefined ? readOwnCounts(this.options.kernel.cgroups, group) : undefined;
  }

  /** The containers' own counts are read at once, since a victim's cgroup is about to go. */
  private noteKills(count: KillCount, at: number): void {
    this.counted.push({ ...count, from: this.countedAt, at, unclaimed: count.kills });
    for (const container of this.options.running()) {
      const record = Object.assign(this.recordOf(container.id), { seen: container });
      const [total, before] = [this.ownCounts(container), record.counts];
      if (!total || total.kills <= (before?.kills ?? 0)) continue;
      const limitsMet = total.limitsMet && total.limitsMet - (before?.limitsMet ?? 0);
      const own = { ...total, kills: total.kills - (before?.kills ?? 0), limitsMet };
      const earlier = this.hits.get(container.id);
      this.hits.set(container.id, { at: earlier?.at ?? at, own, total });
    }
  }

  private async look(): Promise<void> {
    const { client, onKills, settle = SETTLE } = this.options;
    try {
      while (this.owedSince !== undefined && !this.closed) {
        if (this.counted.length > 0) await sleep(settle, undefined, { ref: false });
        const now = Date.now();
        let refusal: unknown;
        // Behind a proxy that refuses events, the kernel's counts still tell of tasks that live on.
        const events = await readContainerEvents(client, this.owedSince).catch(
          (error: unknown) => ((refusal = error), []),
        );
        for (const suspect of this.suspects(events, now - settle)) {
          const kill = await this.judge(suspect, events);
          if (kill && !this.closed) onKills([kill]);
        }
        this.counted = this.counted.filter(({ at }) => at > (refusal ? now - REPLAY : now - 2 * DYING));
        if (refusal) throw refusal;
        const isOpen = ({ at, unclaimed }: Counted): boolean => at > now - (unclaimed > 0 ? DYING : settle);
        if (!this.counted.some(isOpen) && this.hits.size === 0) [this.owedSince, this.counted] = [undefined, []];
        else this.owedSince = Math.max(this.owedSince, now - REPLAY);
        if (this.counted.length === 0) break;
      }
      this.failureLog.cleared();
    } catch (error) {
      if (!this.closed) this.failureLog.failed(error);
    }
  }

  /** Those with the best evidence come first, so that their kills are not left for a guess to claim. */
  private suspects(events: ContainerEvent[], settledAt: number): Suspect[] {
    const suspects = new Map<string, Suspect>();
    for (const [id, hit] of this.hits) suspects.set(id, { id, at: hit.at, hit });
    for (const event of events) {
      const { containerId: id, action, at } = event;
      if (action === "killed" || at <= (this.known.get(id)?.judgedTo ?? 0)) continue;
      const suspect = suspects.get(id) ?? { id, at };
      suspects.set(id, action === "oom" ? { ...suspect, at, notice: event } : { ...suspect, end: event });
    }
    const hasProof = ({ hit, notice }: Suspect): number => Number(Boolean(hit ?? notice));
    const isDue = ({ hit, notice, end }: Suspect): boolean => {
      if (end) return Boolean(hit ?? notice) || (end.exitCode === SIGKILLED && end.at <= settledAt);
      // A task that lives on has its own count, which beats Docker's word.
      return hit ? hit.at <= settledAt : !this.hasCounts && notice!.at <= settledAt && notice!.at > this.startedAt;
    };
    return [...suspects.values()].filter(isDue).sort((a, b) => hasProof(b) - hasProof(a));
  }

  private evidenceOf(
    suspect: Suspect,
    events: ContainerEvent[],
    life: ContainerLife | undefined,
  ): Evidence & { node?: Counted } {
    const { id, at, hit, notice, end } = suspect;
    const cgroups = this.hasCounts ? this.options.kernel?.cgroups : undefined;
    const seen = life ?? this.known.get(id)?.seen;
    const isNear = (event: ContainerEvent): boolean => event.action === "oom" && Math.abs(event.at - at) <= TOGETHER;
    const noticed = new Set(events.filter(isNear).map(({ containerId }) => containerId));
    const wasSpared = (other: Running): boolean =>
      other.startedAt < at - TOGETHER && !noticed.has(other.id) && (!cgroups || this.ownCounts(other) !== undefined);
    const near = this.counted.filter((count) => count.at >= at - DYING && count.from <= (life?.endedAt ?? at));
    const byDistance = near.toSorted((a, b) => Math.abs(a.at - at) - Math.abs(b.at - at));
    const wasSignalled = events.some(({ action, containerId }) => action === "killed" && containerId === id);
    return {
      kernel: cgroups && { version: cgroups.source === "cgroup-v2" ? 2 : 1, nested: cgroups.nested },
      limit: seen?.limit,
      age: seen && Math.max(0, Math.min(at, life?.endedAt ?? at) - seen.startedAt),
      own: hit?.own,
      node: byDistance.find(({ unclaimed }) => unclaimed > 0) ?? byDistance[0],
      notice: notice && { others: noticed.size - 1, anySpared: this.options.running().some(wasSpared) },
      endedBySigkill: end?.exitCode === SIGKILLED && !wasSignalled,
    };
  }

  private async judge(suspect: Suspect, events: ContainerEvent[]): Promise<OomKillReport | undefined> {
    const { id, at, hit, notice, end } = suspect;
    const life = await inspectLife(this.options.client, id);
    const evidence = this.evidenceOf(suspect, events, life);
    const endedAt = end?.at ?? life?.endedAt;
    const record = this.recordOf(id);
    record.counts = hit?.total ?? record.counts;
    record.judgedTo = endedAt === undefined ? Math.max(at, hit?.at ?? 0) : Infinity;
    // Another kill may have been counted while Docker was asked.
    if (this.hits.get(id) === hit || endedAt !== undefined) this.hits.delete(id);
    if (!wasKilled(evidence)) return undefined;
    const { node, limit, age } = evidence;
    if (node) node.unclaimed = Math.max(0, node.unclaimed - (hit?.own.kills ?? 1));
    const task: TaskIdentity | undefined = life?.task ?? (end ?? notice)?.task;
    const ended =
      endedAt !== undefined && endedAt - at <= DYING && (end?.exitCode !== SIGKILLED || evidence.endedBySigkill);
    // The agent before this one may have told of it under another key.
    if (!task || (!ended && at < this.startedAt)) return undefined;
    // Docker's description is all that tells a task without a limit from one whose limit is not known.
    const isDescribed = life !== undefined || record.seen?.limit !== undefined;
    return {
      key: `${id.slice(0, 16)}-${ended ? "ended" : (hit?.total.kills ?? Math.round(at))}`,
      at: Math.max(0, Math.round(steadyNow() - Math.max(0, Date.now() - at))),
      ...task,
      cause: isDescribed ? causeOf(evidence) : "unknown",
      limit,
      ended,
      age: age === undefined ? undefined : Math.round(age) / SECOND,
    };
  }
}
