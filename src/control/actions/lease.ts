import { randomUUID } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { rest } from "../../base/rest.js";
import { codeOf, UserError } from "../../base/errors.js";
import { printable } from "../../base/text.js";
import { SECOND } from "../../base/units.js";
import { type Swarm, SwarmError } from "../../cluster/swarm.js";
import { countdown, persist, POLL_INTERVAL } from "../retry.js";
import { type Holder, type Journal, leaseRegister, type LeaseState, type Versioned } from "./records.js";

/** A holder renews every `renewMs`. One that a rival sees silent for `expiryMs` is taken for dead. */
export type LeaseTiming = { renewMs: number; expiryMs: number };
const TIMING: LeaseTiming = { renewMs: 2 * SECOND, expiryMs: 20 * SECOND };

export class LeaseHeldError extends UserError {
  constructor(readonly holder: Holder) {
    const who = printable(`${holder.actor} on ${holder.hostname}, pid ${holder.pid}`);
    super(`Another swarmopt is acting on this swarm (${who}). Wait for it to finish, then try again.`);
  }
}

export class LeaseLostError extends UserError {
  constructor() {
    super("Another swarmopt took over the lease, so this one stopped. Run `swarmopt recover` if that one has ended.");
  }
}

/** The right to write to the swarm. Every method fails with `LeaseLostError` once another actor has it. */
export interface Lease {
  /** Proves through Raft that the lease is still ours. Called before every write. */
  renew(): Promise<void>;
  setJournal(journal: Journal | undefined): Promise<void>;
}

function processSpace(): string {
  try {
    return `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${readlinkSync("/proc/self/ns/pid")}`;
  } catch {
    // Without proof that two processes share a machine, neither may call the other dead.
    return randomUUID();
  }
}

function isDead(holder: Holder, self: Holder): boolean {
  if (holder.processSpace !== self.processSpace) return false;
  try {
    process.kill(holder.pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** Watches the record's version instead of comparing timestamps, so the managers' clocks need not agree. */
async function awaitVacancy(swarm: Swarm, self: Holder, expiryMs: number): Promise<Versioned<LeaseState>> {
  const first = await leaseRegister.read(swarm);
  const expired = countdown(expiryMs);
  for (let seen = first; ; seen = await leaseRegister.read(swarm)) {
    const { holder } = seen.value;
    if (!holder || isDead(holder, self)) return seen;
    if (seen.record?.version !== first.record?.version) throw new LeaseHeldError(holder);
    if (expired()) return seen;
    await sleep(POLL_INTERVAL);
  }
}

async function acquire(swarm: Swarm, self: Holder, expiryMs: number): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const seen = await awaitVacancy(swarm, self, expiryMs);
    try {
      return await leaseRegister.write(swarm, seen, { ...seen.value, holder: self });
    } catch (error) {
      if (attempt === 5 || !SwarmError.is(error, "conflict")) throw error;
    }
  }
}

class HeldLease implements Lease {
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly swarm: Swarm,
    private readonly self: Holder,
  ) {}

  /** One at a time, or the heartbeat would conflict with our own writes. */
  change(edit: (state: LeaseState) => LeaseState): Promise<void> {
    const done = this.queue.then(async () => {
      const seen = await leaseRegister.read(this.swarm);
      if (seen.value.holder?.token !== this.self.token) throw new LeaseLostError();
      await leaseRegister.write(this.swarm, seen, edit(seen.value));
    });
    this.queue = done.catch(() => {});
    return done;
  }

  renew(): Promise<void> {
    return this.change((state) => state);
  }

  setJournal(journal: Journal | undefined): Promise<void> {
    return persist(() => this.change((state) => ({ ...state, journal })));
  }
}

async function keepAlive(lease: Lease, renewMs: number, signal: AbortSignal): Promise<void> {
  // A failure here needs no handling: the renewal before the next write meets it too.
  while (await rest(renewMs, signal)) await lease.renew().catch(() => {});
}

/** Runs `work` as the swarm's only actor, or fails with `LeaseHeldError`. `actor` is a word for rivals to show. */
export async function withLease<T>(
  swarm: Swarm,
  actor: string,
  work: (lease: Lease) => Promise<T>,
  { renewMs, expiryMs }: LeaseTiming = TIMING,
): Promise<T> {
  const self: Holder = {
    token: randomUUID(),
    actor,
    hostname: hostname(),
    processSpace: processSpace(),
    pid: process.pid,
    since: Date.now(),
  };
  await acquire(swarm, self, expiryMs);
  const lease = new HeldLease(swarm, self);
  const finished = new AbortController();
  const heartbeat = keepAlive(lease, renewMs, finished.signal);
  try {
    return await work(lease);
  } finally {
    finished.abort();
    await heartbeat;
    // A lease that cannot be given back expires.
    await lease.change(({ journal }) => ({ journal })).catch(() => {});
  }
}
