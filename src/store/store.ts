import { messageOf } from "../base/errors.js";
import type { Report } from "../protocol/report.js";
import { Capacity } from "./capacity.js";
import { type Database, databasePath, openForReading, openForWriting, openInMemory, storeError } from "./database.js";
import { Events } from "./events.js";
import { LimitDecisions } from "./limits.js";
import { type LoadWindow, readLoadWindow, type WindowQuery } from "./load-window.js";
import { type NodeUse, type NodeUseQuery, readNodeUse } from "./node-use.js";
import { OomKills } from "./oom-kills.js";
import { PlanHistory } from "./plans.js";
import { noteRefused } from "./refusals.js";
import { insistOnRoom } from "./room.js";
import { type NodeFacts, readNodeFacts, SampleWriter } from "./samples.js";
import { prune, type Retention } from "./upkeep.js";

/** Load and history. Nothing that a move needs is kept here, so the database can be deleted at any time. */
export class Store {
  readonly plans: PlanHistory;
  readonly limits: LimitDecisions;
  readonly events: Events;
  readonly oomKills: OomKills;
  private readonly writer: SampleWriter;
  private readonly capacity: Capacity;
  private dataVersion: unknown;

  private constructor(readonly database: Database) {
    this.plans = new PlanHistory(database);
    this.limits = new LimitDecisions(database);
    this.events = new Events(database);
    this.oomKills = new OomKills(database);
    this.writer = new SampleWriter(database);
    this.capacity = new Capacity(database);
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
    try {
      this.capacity.reserve(report);
    } catch (error) {
      noteRefused(this.database, report.nodeId, { at: now, reason: messageOf(storeError(error, this.database.name)) });
      throw error;
    }
    // The version changes when another process has written, which may have pruned series that this one remembers.
    const version = this.database.pragma("data_version", { simple: true });
    if (version !== this.dataVersion) this.writer.forgetSeries();
    this.dataVersion = version;
    this.writer.add(report, now);
  }

  nodeFacts(): Map<string, NodeFacts> {
    return readNodeFacts(this.database);
  }

  loadWindow(query: WindowQuery): LoadWindow {
    return this.database.transaction(() => readLoadWindow(this.database, query))();
  }

  nodeUse(query: NodeUseQuery): Map<string, NodeUse[]> {
    return readNodeUse(this.database, query);
  }

  /** Rolls samples up, and deletes what is past its retention. */
  tidy(retention: Retention, now: number): void {
    prune(this.database, retention, now);
    this.writer.forgetSeries();
  }

  /** Fails if the database cannot be read, or its disk is full. */
  check(): void {
    this.database.prepare("SELECT max(id) FROM plans").get();
    if (!this.database.memory) insistOnRoom(this.database.name);
  }

  close(): void {
    this.database.close();
  }
}
