import { hostname, userInfo } from "node:os";
import { UserError } from "../../base/errors.js";
import { parseDuration } from "../../base/units.js";
import { readLedger } from "../../control/moving/ledger.js";
import { describePause, pauseSwarm } from "../../control/moving/pause.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { printResult } from "../terminal.js";

const LONGEST = parseDuration("3650d")!;

function userName(): string {
  try {
    return process.env.SUDO_USER ?? userInfo().username;
  } catch {
    // A container's user may have no name.
    return "someone";
  }
}

export const run: Run = async ({ format, text }) => {
  const span = text("for");
  const length = span === undefined ? undefined : parseDuration(span);
  if (span !== undefined && !(length && length <= LONGEST))
    throw new UserError(`--for cannot be "${span}": expected a duration with its unit, such as 30m or 2h.`);
  const swarm = await connectSwarm();
  const at = Date.now();
  const pause = {
    by: `${userName()} on ${hostname()}`,
    at,
    until: length && at + length,
    reason: text("reason")?.slice(0, 200),
  };
  await pauseSwarm(swarm, pause);
  const moving = (await readLedger(swarm)).journal?.service;
  const lines = [
    describePause(pause),
    ...(moving === undefined ? [] : [`The move of ${moving} that has begun will be finished.`]),
  ];
  printResult(format, { pause, moving }, lines);
};
