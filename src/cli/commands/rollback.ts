import { UserError } from "../../base/errors.js";
import { withLease } from "../../control/actions/lease.js";
import { recover } from "../../control/actions/recover.js";
import { rollback } from "../../control/actions/rollback/action.js";
import { runAction } from "../../control/actions/runner.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { recordingAfterwards } from "../recording.js";
import { stopSignal } from "../signals.js";
import { printResult } from "../terminal.js";

export const run: Run = async ({ settings, format, text }) => {
  const swarm = await connectSwarm();
  const service = text("service")!;
  const signal = stopSignal();
  const { ok, message } = await recordingAfterwards(settings, (record) =>
    withLease(swarm, "rollback", async (lease) => {
      const context = { swarm, lease, timeoutMs: settings.move.timeout, signal, record };
      await recover(context);
      if (signal.aborted) throw new UserError("Stopped on request, before the rollback began.");
      return runAction(context, rollback, { service });
    }),
  );
  if (!ok) throw new UserError(message);
  printResult(format, { service, message }, [message]);
};
