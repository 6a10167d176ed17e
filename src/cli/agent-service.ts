import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { steadyNow } from "../agent/counters.js";
import { StateFile } from "../agent/limits/state.js";
import { runAgent } from "../agent/run.js";
import { NodeSampler } from "../agent/sampler.js";
import { unlessOtherAgent } from "../agent/service/stand-by.js";
import { takeTurn } from "../agent/service/turn.js";
import { messageOf } from "../base/errors.js";
import { readText } from "../base/files.js";
import { collectEarly, keepNurserySmall } from "../base/heap.js";
import { SECOND } from "../base/units.js";
import { feedWatchdog } from "../control/systemd.js";
import { connectDocker, type DockerClient } from "../docker/client.js";
import { readEngineFacts } from "../docker/local-engine.js";
import {
  AGENT_LOG,
  AGENT_SERVICE,
  type AgentArgument,
  NODE_RUN,
  TOKEN_FILE_PREFIX,
} from "../protocol/agent-service.js";
import { parseTokens, type Token } from "../protocol/token.js";
import { createLog } from "./logger.js";
import { stopSignal } from "./signals.js";

/** The program of the agent's global service. It is bundled into one file, which reaches each node as a Docker config. */

const SECRETS = "/run/secrets";
const dataDir = join(NODE_RUN, AGENT_SERVICE);
const { agent, logLevel } = JSON.parse(process.argv[2]!) as AgentArgument;
const log = createLog(logLevel);

function tokensOfEveryDaemon(): Token[] {
  return readdirSync(SECRETS)
    .filter((name) => name.startsWith(TOKEN_FILE_PREFIX))
    .flatMap((name) => parseTokens("agent", readText(join(SECRETS, name), "agent token", 64 * 1024)) ?? []);
}

/** If not, the agent leaves no trace on the node. */
function hasSomethingToUndo(state: StateFile): boolean {
  const isHolding = (name: string): boolean => name.startsWith("held-") && statSync(join(dataDir, name)).size > 0;
  return Object.keys(state.read().originals).length > 0 || readdirSync(dataDir).some(isHolding);
}

/**
 * Looks at the node while an older agent still measures it, so that no moment between the two goes unmeasured. Gives
 * the way to take that sampler, which works once, and only while its look is fresh.
 */
async function lookAhead(client: DockerClient): Promise<() => NodeSampler | undefined> {
  let sampler: NodeSampler | undefined = await NodeSampler.create(client, agent, log);
  // The agent's own sampling will meet the same fault, and log it.
  await sampler.sample().catch(() => {});
  const staleAt = steadyNow() + Math.max(agent.interval, 5 * SECOND);
  return () => {
    const taken = sampler;
    sampler = undefined;
    if (steadyNow() < staleAt) return taken;
    taken?.close();
    return undefined;
  };
}

async function serve(): Promise<void> {
  const stop = stopSignal(() => setTimeout(() => process.exit(), 8 * SECOND).unref());
  feedWatchdog();
  collectEarly();
  await keepNurserySmall();
  const [client, tokens] = [await connectDocker(), tokensOfEveryDaemon()];
  const state = new StateFile(dataDir, (await readEngineFacts(client)).nodeId);
  const takeSampler = await lookAhead(client);
  for (let isNew = true; ; isNew = false) {
    const turn = await takeTurn(join(dataDir, "turn.sock"), isNew, stop);
    if (!turn) return;
    await unlessOtherAgent({ hostRoot: agent.hostRoot, log, signal: AbortSignal.any([stop, turn.asked]) }, (signal) =>
      runAgent({ client, settings: { agent, dataDir }, tokens: () => tokens, log, signal, sampler: takeSampler() }),
    );
    if (turn.asked.aborted) log.info({}, "Handing this node over to a newer agent");
    else if (!hasSomethingToUndo(state)) rmSync(dataDir, { recursive: true, force: true });
    turn.release();
  }
}

serve().then(
  () => process.exit(0),
  (error: unknown) => {
    log.error({ error: messageOf(error) }, AGENT_LOG.failed);
    process.exit(1);
  },
);
