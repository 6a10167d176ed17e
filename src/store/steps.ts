import { setImmediate as nextTurn } from "node:timers/promises";

/** What a chart reads: one table, from a time until now, in steps of `step` ms. */
export type Steps = { table: "samples" | "rollups"; from: number; step: number };

/** A week of a large swarm is over 100 MB, so the daemon's other work gets a turn after this many milliseconds. */
const TURN = 10;

/** The time at which each step begins. */
export async function* inTurns({ from, step }: Steps): AsyncGenerator<number> {
  let turnEnds = performance.now() + TURN;
  for (let at = Math.floor(from / step) * step; at <= Date.now(); at += step) {
    yield at;
    if (performance.now() < turnEnds) continue;
    await nextTurn();
    turnEnds = performance.now() + TURN;
  }
}
