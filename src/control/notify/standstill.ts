import { MINUTE } from "../../base/units.js";
import { type Blocker, isAlarming } from "../../cluster/blocker.js";
import type { Store } from "../../store/store.js";

/** Thin data after a start, or a node that reboots, holds rounds still for a while with nothing amiss. */
const GRACE = 30 * MINUTE;

/** Records when a daemon that should act has stopped doing so for an alarming reason, and when that ends. */
export class Standstill {
  private since: number | undefined;

  constructor(private readonly store: Store) {}

  note(objection: Blocker | undefined, now: number): void {
    const alarm = objection && isAlarming(objection) ? objection : undefined;
    this.since = alarm && (this.since ?? now);
    const { events } = this.store;
    const isOpen = events.latest(1, "standstill")[0]?.kind === "began";
    if (alarm && !isOpen && (alarm.code === "halted" || now - this.since! >= GRACE))
      events.add({
        at: now,
        topic: "standstill",
        kind: "began",
        message: `Unattended moves have stopped. ${alarm.reason}`,
      });
    else if (!alarm && isOpen)
      events.add({ at: now, topic: "standstill", kind: "ended", message: "What stopped unattended moves has passed." });
  }
}
