import { DAY } from "../base/units.js";
import type { UseSummary } from "./use.js";

export const MIB = 1024 ** 2;

/**
 * As shares of the peak. Of all that load traces offer, only a recent rise or fall was found to say whether a peak will
 * be passed, so `usual` moves with that. docs/guides/sizing.md says on which data the figures were chosen.
 */
export const HEADROOM = { usual: 0.145, least: 0.05, most: 0.5, young: 0.3 };
const LEAST_BYTES = 4 * MIB;
/** The rule was not tried on less, and a peak of one or two days is often passed. */
export const SETTLED = 3 * DAY;

export const wholeMebibytes = (bytes: number): number => Math.max(1, Math.ceil(bytes / MIB)) * MIB;

/** The bytes to leave above a peak. */
export function headroomAbove(peak: number, { measured, memory }: UseSummary): number {
  const moved = HEADROOM.usual + memory.rise / Math.max(memory.peak, 1);
  const share = Math.min(HEADROOM.most, Math.max(measured < SETTLED ? HEADROOM.young : HEADROOM.least, moved));
  return Math.max(LEAST_BYTES, share * peak);
}
