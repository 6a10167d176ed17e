import type { Settings } from "../config/settings.js";
import { JOB_LABEL } from "./job.js";

/** What `swarmopt install` and the agents of its global service agree on. */

export const AGENT_SERVICE = "swarmopt-agent";
/** On the service and its containers, with the revision, and on its configs and secrets. */
export const AGENT_LABEL = "swarmopt.agent";
/** Each daemon's tokens are a secret of their own, whose file has this name and then the id of the daemon's node. */
export const TOKEN_FILE_PREFIX = "swarmopt_agent_token_";
/** Where the container has the node's /run. What it keeps there outlasts a task, and needs no volume. */
export const NODE_RUN = "/node-run";

/** The agent's one argument. `revision` stands for its code, image, settings and tokens. */
export type AgentArgument = Pick<Settings, "agent" | "logLevel"> & { revision: string };

/** Lines of the agent's log, which `install` reads for the cause of a node's silence. */
export const AGENT_LOG = {
  standingBy: "Standing by while an agent that was started by hand runs on this node",
  measuring: "Taking charge of this node",
  failed: "The agent cannot run",
};

/** An agent of the service reports its version as VERSION+REVISION. One that was started by hand has no revision. */
export const revisionIn = (agentVersion: string): string | undefined => agentVersion.split("+")[1];

/** Whether a service's labels make it one of swarmopt's own, which no plan, advice or event concerns. */
export function isOwnService(labels: Record<string, string> | null | undefined): boolean {
  return labels?.[JOB_LABEL] !== undefined || labels?.[AGENT_LABEL] !== undefined;
}
