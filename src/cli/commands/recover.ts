import { UserError } from "../../base/errors.js";
import type { Context } from "../../control/actions/action.js";
import { describeWaits } from "../../control/actions/drain/upkeep.js";
import { withLease } from "../../control/actions/lease.js";
import { endOpenAction, recover, type Recovery } from "../../control/actions/recover.js";
import { release } from "../../control/actions/release/action.js";
import { runAction } from "../../control/actions/runner.js";
import { whyStillMarked } from "../../control/actions/writer.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { recordingAfterwards } from "../recording.js";
import { printResult } from "../terminal.js";

/** The release comes before the tidying, which might put the tie back in and so restart the service. */
async function releaseAndRecover(context: Context, service: string): Promise<Recovery> {
  const outcome = await endOpenAction(context);
  const { ok, message } = await runAction(context, release, { service });
  if (!ok) throw new UserError(message);
  return { outcome, actions: [...(outcome ? [outcome.message] : []), message, ...(await recover(context)).actions] };
}

export const run: Run = async ({ settings, format, text }) => {
  const swarm = await connectSwarm();
  const name = text("release");
  const recovery = await recordingAfterwards(settings, (record) =>
    withLease(swarm, "recover", (lease) => {
      const context = { swarm, lease, timeoutMs: settings.move.timeout, record, isAsked: true };
      return name === undefined ? recover(context) : releaseAndRecover(context, name);
    }),
  );
  const state = await swarm.read();
  const [waiting, left] = [await describeWaits(swarm, state), whyStillMarked(state)];
  const lines = [...recovery.actions, ...left];
  printResult(format, { ...recovery, waiting, left }, [
    ...(lines.length > 0 ? lines : ["There is nothing to recover."]),
    ...waiting,
  ]);
  return left.length > 0 ? 1 : 0;
};
