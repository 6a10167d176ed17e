import type { Random } from "../../base/random.js";
import type { Clock } from "./clock.js";
import { type Machine, scattered } from "./scene.js";

/** One disk, which serves operations in the order in which they reach it. */
export class Disk {
  private freeAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly speed: Machine["disk"],
    private readonly random: Random,
  ) {}

  submit(bytes: number, onDone: () => void): void {
    const { now } = this.clock;
    const { latency, bytesPerSecond, spread } = this.speed;
    this.freeAt =
      Math.max(now, this.freeAt) + scattered(latency + (1000 * bytes) / bytesPerSecond, spread, this.random);
    this.clock.after(this.freeAt - now, onDone);
  }
}

/** One task's way to its disk. Its limits on bytes and operations delay an operation before it joins the queue. */
export class DiskUser {
  limits: { bytesPerSecond?: number; operationsPerSecond?: number } = {};
  bytes = 0;
  operations = 0;
  private readonly throttled: { bytes: number; onDone: () => void }[] = [];
  private isResting = false;
  private outstanding = 0;
  private waited = 0;
  private since = 0;

  constructor(
    private readonly clock: Clock,
    private readonly disk: Disk,
  ) {}

  /** Milliseconds so far, summed over its operations. */
  get waiting(): number {
    return this.waited + this.outstanding * (this.clock.now - this.since);
  }

  write(bytes: number, onDone: () => void): void {
    this.count(1);
    this.throttled.push({ bytes, onDone });
    if (!this.isResting) this.release();
  }

  private count(change: number): void {
    this.waited = this.waiting;
    this.since = this.clock.now;
    this.outstanding += change;
  }

  private release(): void {
    const next = this.throttled.shift();
    this.isResting = false;
    if (!next) return;
    this.bytes += next.bytes;
    this.operations++;
    this.disk.submit(next.bytes, () => {
      this.count(-1);
      next.onDone();
    });
    const { bytesPerSecond = Infinity, operationsPerSecond = Infinity } = this.limits;
    const rest = 1000 * Math.max(next.bytes / bytesPerSecond, 1 / operationsPerSecond);
    this.isResting = rest > 0;
    if (this.isResting) this.clock.after(rest, () => this.release());
    else this.release();
  }
}
