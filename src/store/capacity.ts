import { UserError } from "../base/errors.js";
import { formatBytes } from "../base/units.js";
import type { Report } from "../protocol/report.js";
import type { Database } from "./database.js";

/** Every round reads all series and every node's facts into memory, so reports may not add to them without end. */
export const STORE_LIMITS = { nodes: 10_000, factBytes: 64 * 1024 ** 2, series: 500_000 };

const CURE = "Shorten retention.rollups; or, if the swarm was never that large, rotate the agent token.";

/** Counting takes a scan, so it is done only once reports since the last count could have used up the room it found. */
export class Capacity {
  private room = { nodes: 0, factBytes: 0, series: 0 };

  constructor(private readonly database: Database) {}

  private figure(query: string, ...values: unknown[]): number {
    return this.database
      .prepare<unknown[], number>(query)
      .pluck()
      .get(...values)!;
  }

  private newSeries({ nodeId, samples }: Report): number {
    const known = this.database.prepare("SELECT 1 FROM series WHERE service = ? AND slot = ? AND node_id = ?");
    return samples
      .flatMap(({ tasks }) => tasks)
      .filter(({ service, slot }) => !known.get(service, slot, slot === 0 ? nodeId : "")).length;
  }

  /** Refuses a report for which there is no room. One that only says again what is known always fits. */
  reserve(report: Report): void {
    const { samples, ...facts } = report;
    const factBytes = Buffer.byteLength(JSON.stringify(facts));
    let series = samples.reduce((rows, { tasks }) => rows + tasks.length, 0);
    if (this.room.nodes < 1 || this.room.factBytes < factBytes || this.room.series < series) {
      const others = "FROM nodes WHERE id != ?";
      this.room = {
        nodes: STORE_LIMITS.nodes - this.figure(`SELECT count(*) ${others}`, report.nodeId),
        factBytes: STORE_LIMITS.factBytes - this.figure(`SELECT total(octet_length(facts)) ${others}`, report.nodeId),
        series: Math.max(0, STORE_LIMITS.series - this.figure("SELECT count(*) FROM series")),
      };
      series = this.newSeries(report);
    }
    const refuse = (what: string): never => {
      throw new UserError(`The database holds ${what} at most, and this report would pass that. ${CURE}`);
    };
    if (this.room.nodes < 1) refuse(`${STORE_LIMITS.nodes} nodes`);
    if (this.room.factBytes < factBytes) refuse(`${formatBytes(STORE_LIMITS.factBytes)} of facts about nodes`);
    if (this.room.series < series) refuse(`the load of ${STORE_LIMITS.series} replicas`);
    this.room.nodes--;
    this.room.factBytes -= factBytes;
    this.room.series -= series;
  }
}
