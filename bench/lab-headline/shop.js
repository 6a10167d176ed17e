import { waitFor } from "../../test/support/lab.js";
import { measureImbalance } from "../../test/support/workloads.js";

export const NODE = { cores: 0.4, mebibytes: 2048 };
/** The load is scaled until the busiest node is this full. */
const HOTTEST = 0.92;
const CHECK_SECONDS = 3;

/** `work` is milliseconds of computing a request, and `share` its percentage of all requests. The heaviest come first. */
export const SERVICES = [
  { key: "api", replicas: 3, work: 8, share: 20 },
  { key: "search", replicas: 2, work: 16, share: 10 },
  { key: "images", replicas: 2, work: 12, share: 10 },
  { key: "web", replicas: 4, work: 3, share: 34 },
  { key: "auth", replicas: 2, work: 2, share: 13 },
  { key: "cart", replicas: 2, work: 2, share: 13 },
];

export const isHeavy = ({ work, share }) => work * share > 100;

/** The nodes on which each service starts. */
export const LAYOUTS = {
  rebooted: () => [2, 3, 4],
  grown: () => [2, 3],
  clumped: (service) => (isHeavy(service) ? [2, 3] : [4, 5]),
};

/** Deals the replicas out in turn, as Swarm would, but the same each time, so that every way starts alike. */
export function placementOf(layout) {
  let turn = 0;
  return SERVICES.map((service) => {
    const nodes = LAYOUTS[layout](service);
    return Array.from({ length: service.replicas }, () => nodes[turn++ % nodes.length]);
  });
}

/** One deployment of the services. Each has names of its own, so that swarmopt knows nothing of an earlier one. */
export class Shop {
  static opened = 0;

  constructor(stage) {
    const serial = ++Shop.opened;
    this.stage = stage;
    this.services = SERVICES.map((service) => ({ ...service, name: `${service.key}${serial}` }));
  }

  cap = (cores) => Promise.all(this.stage.workers.map((n) => this.stage.lab.cap(n, cores, NODE.mebibytes)));
  load = (seconds) => measureImbalance(this.stage.lab, NODE, seconds, this.stage.workers);

  /** Every call starts the same arrivals afresh. */
  offer(perSecond) {
    this.stage.offer(
      this.services.map(({ name, share }) => ({ name, host: name, perSecond: (perSecond * share) / 100 })),
    );
  }

  async open(layout) {
    const placement = placementOf(layout);
    // The docker client then rests for 1 s after each forced update, and not for 5.
    const more = { checkSeconds: CHECK_SECONDS, flags: ["--update-monitor=1s"] };
    await this.cap(2);
    await Promise.all(this.services.map((each, at) => this.stage.deployExactly({ ...each, ...more }, placement[at])));
    await this.stage.warm(this.services.map(({ name }) => ({ name, host: name, perSecond: 20 })));
    await this.stage.hush();
  }

  /** Requests a second that fill the busiest node, by a line through two measurements with the caps still off. */
  async calibrate() {
    const [low, high] = [20, 120];
    const cpuAt = async (perSecond) => {
      this.offer(perSecond);
      return (await this.load(2 * CHECK_SECONDS)).cpu;
    };
    const [quiet, busy] = [await cpuAt(low), await cpuAt(high)];
    await this.stage.hush();
    const busiest = busy.indexOf(Math.max(...busy));
    const perSecond = low + ((high - low) * (HOTTEST - quiet[busiest])) / (busy[busiest] - quiet[busiest]);
    if (!(perSecond > 0)) throw new Error("A node is full with no requests at all. Run this on a quiet machine.");
    return perSecond;
  }

  async close() {
    const { lab, workers } = this.stage;
    await this.cap(2);
    await lab.docker(1, "service", "rm", ...this.services.map(({ name }) => name));
    const isEmpty = async (n) => (await lab.api(n, "GET", "/containers/json")).length === 0;
    for (const n of workers) await waitFor("the tasks to stop", () => isEmpty(n));
  }
}
