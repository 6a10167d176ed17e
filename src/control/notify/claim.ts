import { randomUUID } from "node:crypto";
import { SECOND } from "../../base/units.js";
import type { Told, ToldRecord, ToldRegister } from "./told.js";

/** A sender renews its claim every `renewMs`. One that a rival sees silent for `expiryMs` is taken for dead. */
export type ClaimTiming = { renewMs: number; expiryMs: number };
export const CLAIM_TIMING: ClaimTiming = { renewMs: 3 * SECOND, expiryMs: 15 * SECOND };

/** The right to send to one webhook, which is held only while a message is on its way. */
export class Claim {
  private readonly token = randomUUID();
  private rival: { version?: number; since: number } | undefined;

  constructor(
    private readonly register: ToldRegister,
    private readonly timing: ClaimTiming,
  ) {}

  /** Goes by the record's version, so the managers' clocks need not agree. */
  async look(): Promise<ToldRecord & { isFree: boolean }> {
    const rival = this.rival;
    // A rival cannot renew while the store is out of reach, so that time does not count against it.
    this.rival = undefined;
    const seen = await this.register.read();
    if (seen.sender === undefined || seen.sender === this.token) return { ...seen, isFree: true };
    const version = seen.record?.version;
    this.rival = rival && rival.version === version ? rival : { version, since: performance.now() };
    return { ...seen, isFree: performance.now() - this.rival.since >= this.timing.expiryMs };
  }

  /** Fails with a conflict if anyone has written since `seen`. */
  take(seen: ToldRecord, told: Told): Promise<void> {
    return this.register.write(seen, told, this.token);
  }

  /** Stores what was told, and frees the claim unless a rival has it. */
  async release(merge: (stored: Told) => Told): Promise<void> {
    const seen = await this.register.read();
    await this.register.write(seen, merge(seen.told), seen.sender === this.token ? undefined : seen.sender);
  }

  async keepDuring<T>(work: Promise<T>): Promise<T> {
    const renew = async (): Promise<void> => {
      const seen = await this.register.read();
      if (seen.sender === this.token) await this.take(seen, seen.told);
    };
    const timer = setInterval(() => void renew().catch(() => {}), this.timing.renewMs);
    return work.finally(() => clearInterval(timer));
  }
}
