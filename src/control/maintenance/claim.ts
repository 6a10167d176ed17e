import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { rest } from "../../base/rest.js";
import { messageOf, UserError } from "../../base/errors.js";
import { printable } from "../../base/text.js";
import { SECOND } from "../../base/units.js";
import { type Swarm, SwarmError } from "../../cluster/swarm.js";
import type { LeaseTiming } from "../actions/lease.js";
import type { Versioned } from "../actions/records.js";
import { countdown, persist, POLL_INTERVAL } from "../retry.js";
import { type Entry, entryOf, type Maintenance, readVersioned, type Runner, writeMaintenance } from "./record.js";

/**
 * One `maintain` works at a time. It cannot hold the lease for that: a run lasts hours, and meanwhile a daemon must be
 * able to keep services with their data.
 */

const CLAIM_TIMING: LeaseTiming = { renewMs: 2 * SECOND, expiryMs: 20 * SECOND };
const LONGEST_REASON = 500;

export class ClaimHeldError extends UserError {
  constructor({ hostname: host, pid }: Runner) {
    super(printable(`Another swarmopt maintain is at work (on ${host}, pid ${pid}). Wait for it, or stop it there.`));
  }
}

/** The process is ending with its own node, as planned. That is no failure, so a daemon may bring the node back. */
export class EndsWithNodeError extends UserError {}

export class Claim {
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly swarm: Swarm,
    private readonly self: Runner,
    /** As last written. */
    public state: Maintenance,
  ) {}

  /** One at a time, or the heartbeat would conflict with our own writes. */
  write(edit: (state: Maintenance) => Maintenance): Promise<void> {
    const done = this.queue.then(async () => {
      const seen = await readVersioned(this.swarm);
      if (seen.value.runner?.token !== this.self.token)
        throw new UserError(
          "Another swarmopt took this maintenance over, or its record was removed, so this one stopped.",
        );
      const next = edit({ ...seen.value, runner: { ...this.self, aliveAt: Date.now() } });
      await writeMaintenance(this.swarm, seen, next);
      this.state = next;
    });
    this.queue = done.catch(() => {});
    return done;
  }

  /** Rides out an election, so `edit` may be applied twice. */
  change(edit: (state: Maintenance) => Maintenance): Promise<void> {
    return persist(() => this.write(edit));
  }

  entry(nodeId: string): Entry | undefined {
    return entryOf(this.state, nodeId);
  }

  /** Stores the entry as one that this process works on. */
  take(entry: Entry): Promise<void> {
    const taken = { ...entry, owner: this.self.token, stopped: undefined };
    return this.change((state) => ({
      ...state,
      nodes: [...state.nodes.filter(({ nodeId }) => nodeId !== entry.nodeId), taken],
    }));
  }

  update(nodeId: string, fields: Partial<Entry>): Promise<void> {
    return this.take({ ...this.entry(nodeId)!, ...fields });
  }

  forget(nodeId: string): Promise<void> {
    return this.change((state) => ({ ...state, nodes: state.nodes.filter((entry) => entry.nodeId !== nodeId) }));
  }
}

/** The record's version at which this process has watched a runner stay silent, so that it need not do so twice. */
const silentAt = new WeakMap<Swarm, number | undefined>();

/**
 * Watches the record, so the managers' clocks need not agree. An old timestamp only shortens the watch. One change proves
 * no life: the last write of a runner that died with the leader can show only after the election.
 */
export async function awaitVacancy(
  swarm: Swarm,
  { renewMs, expiryMs } = CLAIM_TIMING,
): Promise<Versioned<Maintenance>> {
  const versions = new Set<number | undefined>();
  for (let expired = (): boolean => false; ; await sleep(POLL_INTERVAL)) {
    const seen = await readVersioned(swarm);
    const [{ runner }, version] = [seen.value, seen.record?.version];
    if (!runner || version === silentAt.get(swarm)) return seen;
    if (!versions.has(version)) {
      if (versions.add(version).size > 2) throw new ClaimHeldError(runner);
      expired = countdown(Math.max(3 * renewMs, expiryMs - Math.max(0, Date.now() - runner.aliveAt)));
    } else if (expired()) {
      silentAt.set(swarm, version);
      return seen;
    }
  }
}

/** The record as a runner leaves it. A node that it could not finish keeps its `owner`, and so counts as abandoned. */
function released({ run, nodes }: Maintenance, token: string, failure?: { error: unknown }): Maintenance {
  const isFault = failure && !(failure.error instanceof EndsWithNodeError);
  const stopped = isFault ? messageOf(failure.error).slice(0, LONGEST_REASON) : undefined;
  const leave = (entry: Entry): Entry => ({ ...entry, owner: failure && token, stopped });
  return { run, nodes: nodes.map((entry) => (entry.owner === token ? leave(entry) : entry)) };
}

/** Runs `work` as the swarm's only maintenance, or fails with `ClaimHeldError`. */
export async function withClaim<T>(
  swarm: Swarm,
  work: (claim: Claim) => Promise<T>,
  timing: LeaseTiming = CLAIM_TIMING,
): Promise<T> {
  const self = { token: randomUUID(), hostname: hostname(), pid: process.pid, aliveAt: Date.now() };
  const found = await persist(async () => {
    const seen = await awaitVacancy(swarm, timing);
    await writeMaintenance(swarm, seen, { ...seen.value, runner: { ...self, aliveAt: Date.now() } });
    return seen.value;
  });
  const claim = new Claim(swarm, self, found);
  const finished = new AbortController();
  const heartbeat = (async (): Promise<void> => {
    // A failure here needs no handling: the next change meets it too.
    while (await rest(timing.renewMs, finished.signal)) await claim.write((state) => state).catch(() => {});
  })();
  let failure: { error: unknown } | undefined;
  try {
    return await work(claim);
  } catch (error) {
    failure = { error };
    throw error;
  } finally {
    finished.abort();
    await heartbeat;
    // A claim that cannot be given back expires.
    if (!SwarmError.is(failure?.error, "unavailable"))
      await claim.write((state) => released(state, self.token, failure)).catch(() => {});
  }
}
