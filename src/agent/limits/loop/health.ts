import type { Log } from "../../../base/log.js";
import { MINUTE, SECOND } from "../../../base/units.js";
import type { DockerClient } from "../../../docker/client.js";
import { type Health, readHealth } from "../../../docker/local-limits.js";

const ASKED_EVERY = { least: SECOND / 2, most: 10 * SECOND };
/** How long Docker may take to answer before the task is let go. */
const GRACE = 2 * SECOND;
const SPARED_FOR = { starting: 10 * SECOND, atRisk: 10 * MINUTE };

function riskOf({ retries, failures, lastTook, timeout }: Health): string | undefined {
  if (retries <= 1) return "one failed health check would end it";
  if (failures > 0) return "its health check has failed";
  return lastTook > timeout / 2 ? "its health check took over half of its timeout" : undefined;
}

/** A health check runs in its task's cgroup. So such a task is held back only while Docker says that it passes easily. */
export class HealthWatch {
  private askAt = 0;
  private clearedUntil = 0;
  private sparedUntil = 0;

  constructor(
    private readonly client: DockerClient,
    private readonly task: { id: string; taskId: string; service: string },
    private readonly log: Log,
  ) {}

  isSpared(now: number): boolean {
    return now < this.sparedUntil;
  }

  /** Called at each tick at which the task is to be held back. */
  allowsHold(now: number): boolean {
    if (now >= this.askAt) void this.ask(now);
    return now < this.clearedUntil;
  }

  private async ask(now: number): Promise<void> {
    const { id, taskId, service } = this.task;
    this.askAt = Infinity;
    const health = await readHealth(this.client, id).catch(() => undefined);
    const pause = Math.min(ASKED_EVERY.most, Math.max(ASKED_EVERY.least, (health?.interval ?? 0) / 2));
    const risk = health && !health.isStarting ? riskOf(health) : undefined;
    const isClear = health !== undefined && !health.isStarting && risk === undefined;
    this.askAt = now + pause;
    this.clearedUntil = isClear ? now + pause + GRACE : 0;
    if (!isClear) this.sparedUntil = now + (risk ? SPARED_FOR.atRisk : SPARED_FOR.starting);
    if (risk) this.log.info({ service, taskId, reason: risk }, "A task is not held back, to keep it healthy");
  }
}
