import type { Settings } from "../../config/settings.js";
import type { LimitDecision } from "../../store/limits.js";
import type { Store } from "../../store/store.js";

/** The daemon's latest decision, unless it is so old that its targets have lapsed. */
export function recentDecision(
  { store, settings: { limits } }: { store: Store; settings: Settings },
  now = Date.now(),
): LimitDecision | undefined {
  const decision = store.limits.decision();
  return decision && now - decision.at < limits.lapseAfter + 2 * limits.interval ? decision : undefined;
}
