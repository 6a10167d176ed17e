import { sum } from "../base/collections.js";
import { type OomKillReport, type Reply, type Report, REPORT_LIMITS, type Sample } from "../protocol/report.js";
import { ReportRefused } from "./channel.js";
import type { NodeSampler } from "./sampler.js";
import type { FailureLog } from "./failure-log.js";

/** Takes a report to one recipient. It calls `build` only once it has someone to give the report to. */
export type Deliver = (build: () => Promise<Report>) => Promise<Reply>;

/** In rows, one for each task, flow and start-up peak of each sample: what bounds the agent's memory, and the size of one report. */
export const OUTBOX_LIMITS = { samples: REPORT_LIMITS.samples, rows: 40_000, rowsPerReport: 5000 };

const rowsOf = (sample: Sample): number =>
  sample.tasks.length + (sample.flows?.length ?? 0) + (sample.starts?.length ?? 0);
const rowsIn = (samples: Sample[]): number => sum(samples.map(rowsOf));

/** The samples and OOM kills that one recipient has yet to get. The oldest are dropped when it is away for long. */
export class Outbox {
  private backlog: Sample[] = [];
  private kills: OomKillReport[] = [];
  private paths: string[] = [];
  private sending: Promise<void> | undefined;
  private hasAnswered = false;
  private hasNews = false;
  private closed = false;

  constructor(
    private readonly sampler: Pick<NodeSampler, "report">,
    private readonly deliver: Deliver,
    private readonly failureLog: FailureLog,
  ) {}

  /** Queues a sample and sends all that is queued, unless an earlier call is still at it. Never rejects. */
  async post(sample: Sample): Promise<void> {
    this.backlog.push(sample);
    while (this.backlog.length > OUTBOX_LIMITS.samples || rowsIn(this.backlog) > OUTBOX_LIMITS.rows)
      this.backlog.shift();
    await this.flush();
  }

  /** Queues OOM kills, and sends them at once. Never rejects. */
  async postKills(kills: OomKillReport[]): Promise<void> {
    this.kills = [...this.kills, ...kills].slice(-REPORT_LIMITS.oomKills);
    await this.flush();
  }

  /** Sends a report now, even one without samples. Never rejects. */
  async flush(): Promise<void> {
    this.hasNews = true;
    if (!this.sending && !this.closed) await (this.sending = this.sendAll());
  }

  /** Resolves once nothing is on its way, and at once for a recipient that has never answered. */
  async sent(): Promise<void> {
    if (this.hasAnswered) await this.sending;
  }

  close(): void {
    this.closed = true;
  }

  private async sendAll(): Promise<void> {
    try {
      while ((this.hasNews || this.backlog.length > 0) && !this.closed) await this.sendOldest();
      this.hasAnswered = true;
      if (!this.closed) this.failureLog.cleared();
    } catch (error) {
      if (!this.closed) this.failureLog.failed(error);
    } finally {
      this.sending = undefined;
    }
  }

  private async sendOldest(): Promise<void> {
    this.hasNews = false;
    let rows = 0;
    const batch = this.backlog.filter(
      (sample, index) => (rows += rowsOf(sample)) <= OUTBOX_LIMITS.rowsPerReport || index === 0,
    );
    const oomKills = this.kills;
    const forget = (): void => {
      this.backlog = this.backlog.filter((sample) => !batch.includes(sample));
      this.kills = this.kills.filter((kill) => !oomKills.includes(kill));
    };
    const build = async (): Promise<Report> => {
      const report = await this.sampler.report(batch, this.paths);
      return oomKills.length > 0 ? { ...report, oomKills } : report;
    };
    try {
      this.paths = (await this.deliver(build)).paths;
      forget();
    } catch (error) {
      if (error instanceof ReportRefused) forget();
      throw error;
    }
  }
}
