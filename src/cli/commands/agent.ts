import { runAgent } from "../../agent/run.js";
import { FailureLog } from "../../agent/failure-log.js";
import { collectEarly, keepNurserySmall } from "../../base/heap.js";
import type { Log } from "../../base/log.js";
import { loadAgentTokens } from "../../config/secrets.js";
import { feedWatchdog } from "../../control/systemd.js";
import { connectDocker } from "../../docker/client.js";
import type { Token } from "../../protocol/token.js";
import type { Run } from "../command.js";
import { createLog } from "../logger.js";
import { stopSignal } from "../signals.js";

/** Fails at once without a token. Later, a file that is being replaced leaves the last good one in use. */
function currentTokens(secretsDir: string, log: Log): () => Token[] {
  const failureLog = new FailureLog(log, {
    failed: "Keeping the last agent token",
    recovered: "Read the agent token again",
  });
  let tokens = loadAgentTokens(secretsDir);
  return () => {
    try {
      tokens = loadAgentTokens(secretsDir);
      failureLog.cleared();
    } catch (error) {
      failureLog.failed(error);
    }
    return tokens;
  };
}

export const run: Run = async ({ settings }) => {
  feedWatchdog();
  collectEarly();
  await keepNurserySmall();
  const log = createLog(settings.logLevel);
  const client = await connectDocker();
  const tokens = currentTokens(settings.secretsDir, log);
  // Lifting learned limits is all that the agent has to finish, so it does not wait long for Docker.
  const signal = stopSignal(() => setTimeout(() => process.exit(), 5000).unref());
  await runAgent({ client, settings, tokens, log, signal });
  log.info({}, "Stopped");
};
