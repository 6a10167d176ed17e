import type { Log } from "../../base/log.js";
import { findProcesses, runsCommand } from "../../base/processes.js";
import { rest } from "../../base/rest.js";
import { SECOND } from "../../base/units.js";
import { AGENT_LOG } from "../../protocol/agent-service.js";

const LOOKS = { standingBy: 200, first: SECOND, rarest: 30 * SECOND };

/** It looks often at first, since an agent that has just gone may only be restarting. */
async function awaitOtherAgent(hostRoot: string, signal: AbortSignal): Promise<void> {
  for (let pause = LOOKS.first; !signal.aborted; pause = Math.min(1.5 * pause, LOOKS.rarest)) {
    await rest(pause, signal);
    if (findProcesses("agent", hostRoot).length > 0) return;
  }
}

/**
 * Runs `work` whenever no `swarmopt agent` runs on the node, until `signal` aborts. Two agents would count every task
 * twice and undo each other's limits, and one from a unit or a stack cannot know of this one.
 */
export async function unlessOtherAgent(
  { hostRoot, log, signal }: { hostRoot: string; log: Log; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  while (!signal.aborted) {
    const [pid] = findProcesses("agent", hostRoot);
    if (pid !== undefined) {
      log.warn({ pid }, AGENT_LOG.standingBy);
      while (!signal.aborted && runsCommand(pid, "agent", hostRoot)) await rest(LOOKS.standingBy, signal);
      continue;
    }
    log.info({}, AGENT_LOG.measuring);
    const over = new AbortController();
    const either = AbortSignal.any([signal, over.signal]);
    await Promise.all([work(either), awaitOtherAgent(hostRoot, either)].map((job) => job.finally(() => over.abort())));
  }
}
