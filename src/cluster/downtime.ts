import { SECOND } from "../base/units.js";
import type { Size } from "../protocol/job.js";

/** How long a service is down while it moves with its data. docs/science/benchmarks.md sets this beside real moves. */

/** Swarm's stop and start, and the job that opens the volume. */
const HANDOVER = 3 * SECOND;
const BYTES_CHECKED_A_SECOND = 500 * 1024 ** 2;
const FILES_CHECKED_A_SECOND = 30_000;
/** What data of unknown size is taken for, so that it never looks cheap to move. */
export const ASSUMED_BYTES = 10 * 1024 ** 3;

/** It leaves out the time that the program itself takes to stop and to start, which nothing has measured. */
export function expectedDowntime({ recentBytes, files }: Pick<Size, "recentBytes" | "files">, healthDelay = 0): number {
  return HANDOVER + healthDelay + SECOND * (recentBytes / BYTES_CHECKED_A_SECOND + files / FILES_CHECKED_A_SECOND);
}

/** For a plan, which knows only the size, and so takes all of the data for busy. */
export function roughDowntime(bytes = ASSUMED_BYTES): number {
  return expectedDowntime({ recentBytes: bytes, files: 0 });
}
