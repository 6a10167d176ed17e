import { describeWaits, releaseTie } from "../../control/draining/upkeep.js";
import { withLease } from "../../control/moving/lease.js";
import { recover } from "../../control/moving/recover.js";
import { whyStillMarked } from "../../control/moving/writer.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { printResult } from "../terminal.js";

export const run: Run = async ({ settings, format, text }) => {
  const swarm = await connectSwarm();
  const name = text("release");
  const recovery = await withLease(swarm, "recover", async (lease) => {
    const released = name === undefined ? [] : [await releaseTie(swarm, lease, name)];
    const { outcome, actions } = await recover(swarm, lease, { timeoutMs: settings.move.timeout });
    return { outcome, actions: [...released, ...actions] };
  });
  const state = await swarm.read();
  const [waiting, left] = [await describeWaits(swarm, state), whyStillMarked(state)];
  const lines = [...recovery.actions, ...left];
  printResult(format, { ...recovery, waiting, left }, [
    ...(lines.length > 0 ? lines : ["There is nothing to recover."]),
    ...waiting,
  ]);
  return left.length > 0 ? 1 : 0;
};
