import { withLease } from "../../control/moving/lease.js";
import { recover } from "../../control/moving/recover.js";
import { rollback } from "../../control/moving/rollback.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { printResult } from "../terminal.js";

export const run: Run = async ({ settings, format, text }) => {
  const swarm = await connectSwarm();
  const service = text("service")!;
  const { message } = await withLease(swarm, "rollback", async (lease) => {
    await recover(swarm, lease, { timeoutMs: settings.move.timeout });
    return rollback(swarm, lease, service);
  });
  printResult(format, { service, message }, [message]);
};
