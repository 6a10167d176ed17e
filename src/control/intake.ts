import { MINUTE } from "../base/units.js";
import { REPORT_LIMITS, type Reply, type Report } from "../protocol/report.js";
import type { Store } from "../store/store.js";
import { AddressBook } from "./address-book.js";
import { needsConfirming } from "./observing/mounts.js";

const ADDRESS_LIFE = 5 * MINUTE;

/** Stores agents' reports, and asks each agent about the host paths that any node's containers mount. */
export class Intake {
  private readonly pathsByNode = new Map<string, string>();
  private paths: string[] = [];
  private readonly addresses = new AddressBook();
  private addressesExpire = 0;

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
    const now = Date.now();
    if (now >= this.addressesExpire) {
      this.addresses.keepOnly(
        [...this.store.nodeFacts().values()].filter((node) => now - node.reportedAt < ADDRESS_LIFE),
      );
      this.addressesExpire = now + ADDRESS_LIFE;
    }
    this.addresses.note(report);
    this.store.addReport(this.addresses.withPeersNamed(report), now);
    this.notePaths(report);
    return { version: 1, paths: this.paths };
  }
}
