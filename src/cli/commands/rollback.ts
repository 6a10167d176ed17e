import { UserError } from "../../base/errors.js";
import { withLease } from "../../control/moving/lease.js";
import { recover } from "../../control/moving/recover.js";
import { rollback } from "../../control/moving/rollback.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { stopSignal } from "../signals.js";
import { printResult } from "../terminal.js";

export const run: Run = async ({ settings, format, text }) => {
  const swarm = await connectSwarm();
  const service = text("service")!;
  const options = { timeoutMs: settings.move.timeout, signal: stopSignal() };
  const { message } = await withLease(swarm, "rollback", async (lease) => {
    await recover(swarm, lease, options);
    if (options.signal.aborted) throw new UserError("Stopped on request, before the rollback began.");
    return rollback(swarm, lease, service, options);
  });
  printResult(format, { service, message }, [message]);
};
