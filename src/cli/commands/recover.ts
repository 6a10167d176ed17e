import { withLease } from "../../control/moving/lease.js";
import { recover } from "../../control/moving/recover.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { Run } from "../command.js";
import { printResult } from "../terminal.js";

export const run: Run = async ({ settings, format }) => {
  const swarm = await connectSwarm();
  const recovery = await withLease(swarm, "recover", (lease) =>
    recover(swarm, lease, { timeoutMs: settings.move.timeout }),
  );
  printResult(format, recovery, recovery.actions.length > 0 ? recovery.actions : ["There is nothing to recover."]);
};
