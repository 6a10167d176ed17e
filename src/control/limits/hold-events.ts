import { MINUTE } from "../../base/units.js";
import type { Report } from "../../protocol/report.js";
import type { Store } from "../../store/store.js";
import { isHeldBack } from "./protection.js";

/** A hog that comes and goes is recorded again only after it has been left alone for this long. */
const QUIET = 30 * MINUTE;

/** Puts in the timeline when a node begins to hold one service back for another. */
export class HoldEvents {
  private readonly lastSeen = new Map<string, number>();

  constructor(private readonly store: Store) {}

  note({ nodeId, limits }: Report, hostname = nodeId, now = Date.now()): void {
    for (const [key, at] of this.lastSeen) if (now - at > QUIET) this.lastSeen.delete(key);
    for (const { service, victim } of limits?.loop?.holds.filter(isHeldBack) ?? []) {
      const key = JSON.stringify([nodeId, service, victim]);
      const message = `${service} is held back for ${victim} on ${hostname}`;
      if (!this.lastSeen.has(key))
        this.store.events.addBounded({ at: now, topic: "limits", kind: "changed", subject: service, message });
      this.lastSeen.set(key, now);
    }
  }
}
