import { DAY } from "../base/units.js";
import type { Report } from "../protocol/report.js";
import { type Database, databasePath, openForReading, openForWriting, openInMemory, storeError } from "./database.js";
import { LimitHistory } from "./limits.js";
import { type LoadWindow, readLoadWindow, type WindowQuery } from "./load-window.js";
import { PlanHistory } from "./plans.js";
import { type NodeFacts, readNodeFacts, SampleWriter } from "./samples.js";
import { dropUnusedSeries, expire, type Retention, rollUp } from "./upkeep.js";

/** Load and history. Nothing that a move needs is kept here, so the database can be deleted at any time. */
export class Store {
  readonly plans: PlanHistory;
  readonly limits: LimitHistory;
  private readonly writer: SampleWriter;
  private seriesCheckedAt: number | undefined;

  private constructor(readonly database: Database) {
    this.plans = new PlanHistory(database);
    this.limits = new LimitHistory(database);
    this.writer = new SampleWriter(database);
  }

  static open(dataDir: string, access: "read" | "write"): Store {
    return new Store((access === "read" ? openForReading : openForWriting)(databasePath(dataDir)));
  }

  static inMemory(): Store {
    return new Store(openInMemory());
  }

  /** Runs `work` on the store in `dataDir`, words any fault of the database, and closes it. */
  static async using<T>(dataDir: string, access: "read" | "write", work: (store: Store) => T | Promise<T>): Promise<T> {
    let store: Store | undefined;
    try {
      store = Store.open(dataDir, access);
      return await work(store);
    } catch (error) {
      throw storeError(error, databasePath(dataDir));
    } finally {
      store?.close();
    }
  }

  addReport(report: Report, now: number): void {
    this.writer.add(report, now);
  }

  nodeFacts(): Map<string, NodeFacts> {
    return readNodeFacts(this.database);
  }

  loadWindow(query: WindowQuery): LoadWindow {
    return this.database.transaction(() => readLoadWindow(this.database, query))();
  }

  /** Rolls samples up, and deletes what is past its retention. */
  tidy(retention: Retention, now: number): void {
    rollUp(this.database, now);
    expire(this.database, retention, now);
    this.limits.expire(now - retention.history);
    this.seriesCheckedAt ??= now;
    if (now - this.seriesCheckedAt < DAY) return;
    this.seriesCheckedAt = now;
    dropUnusedSeries(this.database);
    this.writer.forgetSeries();
  }

  close(): void {
    this.database.close();
  }
}
