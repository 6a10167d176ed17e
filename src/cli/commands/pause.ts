import { hostname, userInfo } from "node:os";
import { readLedger } from "../../control/actions/ledger.js";
import { describePause, pauseSwarm } from "../../control/actions/pause.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { durationFlag } from "../flag-values.js";
import { printResult } from "../terminal.js";

function userName(): string {
  try {
    return process.env.SUDO_USER ?? userInfo().username;
  } catch {
    // A container's user may have no name.
    return "someone";
  }
}

export const run: Run = async ({ format, text }) => {
  const length = durationFlag("for", text("for"));
  const swarm = await connectSwarm();
  const at = Date.now();
  const pause = {
    by: `${userName()} on ${hostname()}`,
    at,
    until: length && at + length,
    reason: text("reason")?.slice(0, 200),
  };
  await pauseSwarm(swarm, pause);
  const { journal } = await readLedger(swarm);
  const moving = journal?.kind === "move" ? journal.service : undefined;
  const lines = [
    describePause(pause),
    ...(moving === undefined ? [] : [`The move of ${moving} that has begun will be finished.`]),
  ];
  printResult(format, { pause, moving }, lines);
};
