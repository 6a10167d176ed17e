import { SECOND } from "../../../base/units.js";
import { ASSUMED_BYTES, roughDowntime } from "../../../cluster/downtime.js";
import { movesWithData } from "../../../cluster/pins.js";
import type { Layout } from "../layout.js";
import type { Term } from "./term.js";

/** Each of these counts as much as one plain move. A lone replica that restarts elsewhere is silent for about 2 s. */
const AS_ONE_MOVE = { bytes: 1024 ** 3, downtime: 2 * SECOND };

/** What the plan's moves with data cost beyond their price, counted in plain moves. */
export class DataCarried implements Term {
  private readonly fares: Float64Array;

  constructor(private readonly layout: Layout) {
    const { snapshot, serviceOf } = layout.problem;
    const fares = snapshot.services.map((service) => {
      const { dataBytes = ASSUMED_BYTES } = service;
      return movesWithData(service)
        ? dataBytes / AS_ONE_MOVE.bytes + roughDowntime(dataBytes) / AS_ONE_MOVE.downtime
        : 0;
    });
    this.fares = Float64Array.from(serviceOf, (service) => fares[service]!);
  }

  measure(): number {
    return this.layout.moved.reduce((total, task) => total + this.fares[task]!, 0);
  }

  change(task: number, from: number, to: number): number {
    const home = this.layout.problem.home[task]!;
    return this.fares[task]! * (Number(from === home) - Number(to === home));
  }

  move(): void {}
}
