import { REPORT_LIMITS, type Reply, type Report } from "../protocol/report.js";
import type { Store } from "../store/store.js";
import { needsConfirming } from "./observing/mounts.js";

/** Stores agents' reports, and asks each agent about the host paths that any node's containers mount. */
export class Intake {
  private readonly pathsByNode = new Map<string, string>();
  private paths: string[] = [];

  constructor(
    private readonly store: Store,
    private readonly sharedPaths: () => readonly string[],
  ) {
    for (const facts of store.nodeFacts().values()) this.notePaths(facts);
  }

  private notePaths({ nodeId, containers }: Pick<Report, "nodeId" | "containers">): void {
    const mounts = containers.flatMap((container) => container.mounts);
    const sources = mounts.flatMap((mount) => (needsConfirming(mount, this.sharedPaths()) && mount.source) || []);
    const joined = [...new Set(sources)].sort().join("\0");
    if (joined === (this.pathsByNode.get(nodeId) ?? "")) return;
    this.pathsByNode.set(nodeId, joined);
    const all = [...this.pathsByNode.values()].flatMap((paths) => (paths === "" ? [] : paths.split("\0")));
    this.paths = [...new Set(all)].slice(0, REPORT_LIMITS.paths);
  }

  take(report: Report): Reply {
    this.store.addReport(report, Date.now());
    this.notePaths(report);
    return { version: 1, paths: this.paths };
  }
}
