import { LRUCache } from "lru-cache";
import type { Report } from "../protocol/report.js";

/** Past this the oldest are forgotten, and a flow to one keeps its address for a name. */
const MOST_ADDRESSES = 200_000;

/** Names the peer of each flow as it arrives, because a task's address passes to another task once it ends. */
export class AddressBook {
  private readonly services = new LRUCache<string, string>({ maxSize: MOST_ADDRESSES, sizeCalculation: () => 1 });

  note({ containers }: Pick<Report, "containers">): void {
    for (const { service, addresses = [] } of containers)
      for (const address of addresses) this.services.set(address, service);
  }

  /** Forgets addresses that nobody holds any longer, since one of them may become a virtual IP. */
  keepOnly(nodes: Iterable<Pick<Report, "containers">>): void {
    this.services.clear();
    for (const node of nodes) this.note(node);
  }

  withPeersNamed(report: Report): Report {
    const samples = report.samples.map((sample) => ({
      ...sample,
      flows: sample.flows?.map((flow) => ({ ...flow, peer: this.services.get(flow.peer) ?? flow.peer })),
    }));
    return { ...report, samples };
  }
}
