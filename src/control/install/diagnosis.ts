import { z } from "zod";
import { shellWord } from "../../base/text.js";
import { formatDuration, SECOND } from "../../base/units.js";
import { hasDigest } from "../../cluster/images.js";
import type { LiveNode } from "../../cluster/swarm.js";
import type { AgentTask } from "../../docker/agent-service.js";
import { AGENT_LOG, AGENT_SERVICE } from "../../protocol/agent-service.js";

/** Why a node does not report, and what to do about it. */

export type Cause = { code: string; cause: string; cure: string };

/** `task` is the node's agent of the wanted revision, or its latest failure. `log` is that task's. */
export type Evidence = {
  node: LiveNode;
  task: AgentTask | undefined;
  log: readonly string[];
  image: string;
  daemon: { hostname: string; host: string; port: number; listen: string };
};

const MOST_SKEW = 5 * SECOND;
const MOST_QUOTED = 300;

const lineSchema = z.object({ msg: z.string(), error: z.string().default(""), manager: z.string().optional() });
type Line = z.infer<typeof lineSchema>;

export const STOP_OLD_AGENT =
  "Run `systemctl disable --now swarmopt-agent` there, or remove the stack that runs it, and the new agent takes over.";

const quoted = (text: string): string => text.trim().slice(0, MOST_QUOTED).replace(/\.$/, "");

function linesIn(log: readonly string[]): Line[] {
  return log.flatMap((text) => {
    try {
      return lineSchema.parse(JSON.parse(text));
    } catch {
      return [];
    }
  });
}

/** Swarm starts no task on such a node, so there is nothing to wait for. `unknown` passes after an election. */
export function whyNoAgent({ hostname, platform, state, availability }: LiveNode): Cause | undefined {
  const activate = `Its agent starts after: docker node update --availability active ${shellWord(hostname)}`;
  if (platform && platform.os !== "linux")
    return { code: "not-linux", cause: "It does not run Linux.", cure: "None: its load is estimated." };
  if (state === "down" || state === "disconnected")
    return {
      code: "down",
      cause: `It is ${state}.`,
      cure: "Start Docker there, and check its clock and its way to port 2377. Its agent starts when it is back.",
    };
  if (availability === "drain") return { code: "drained", cause: "It is drained.", cure: activate };
  return availability === "pause" ? { code: "paused", cause: "It is paused.", cure: activate } : undefined;
}

/** Samples are dated by their age, so this costs no data. */
export function clockFault(clockAhead = 0): Cause | undefined {
  if (Math.abs(clockAhead) <= MOST_SKEW) return undefined;
  return {
    code: "clock",
    cause: `Its clock is ${formatDuration(Math.abs(clockAhead))} ${clockAhead > 0 ? "ahead of" : "behind"} this manager's.`,
    cure: "Run NTP on both. Its load is measured rightly, but Swarm dates its tasks by that clock.",
  };
}

function whyFailed({ task, log, image }: Evidence): Cause {
  const error = task?.error ?? "it ended";
  if (/no such image|pull|manifest|no matching|registry/i.test(error)) {
    const load = hasDigest(image) ? "" : ", or `docker load` it there";
    return {
      code: "image",
      cause: `It cannot pull ${image} (${quoted(error)}).`,
      cure: `See why with \`docker pull ${shellWord(image)}\` there${load}. Or set nodeImage to an image that it can pull.`,
    };
  }
  const said = linesIn(log).findLast(({ msg }) => msg === AGENT_LOG.failed)?.error;
  const words = said ?? log.findLast((line) => /error|not found|Node \d/i.test(line) && !line.startsWith("{")) ?? error;
  if (/(executable file|node:) not found|exec format|needs 20/.test(words))
    return {
      code: "image-unfit",
      cause: `The agent cannot run on ${image} (${quoted(words)}).`,
      cure: "Set nodeImage to an image with a shell and Node 20.19 or later, for that node's architecture.",
    };
  if (/mount|permission/i.test(words))
    return {
      code: "rights",
      cause: `Its Docker does not give the agent the node's files (${quoted(words)}).`,
      cure: "The service needs /var/run/docker.sock and a Docker that is neither rootless nor under userns-remap. Otherwise run `swarmopt agent` there by hand.",
    };
  return {
    code: "crash",
    cause: `Its agent keeps failing (${quoted(words)}).`,
    cure: `See: docker service logs --tail 20 ${task?.id ?? AGENT_SERVICE}`,
  };
}

function whyUnheard({ node, task, log, daemon }: Evidence): Cause {
  const { hostname, host, port, listen } = daemon;
  const lines = linesIn(log);
  const last = (...messages: string[]): Line | undefined => lines.findLast(({ msg }) => messages.includes(msg));
  const seeLog = `See: docker service logs --tail 20 ${task!.id}`;
  if (last(AGENT_LOG.standingBy, AGENT_LOG.measuring)?.msg === AGENT_LOG.standingBy)
    return {
      code: "old-agent",
      cause: `An agent that was started by hand runs there, and does not reach this daemon on port ${port}.`,
      cure: `${STOP_OLD_AGENT} If it still does not report, open TCP port ${port} on ${hostname} to it.`,
    };
  const blind = last("Cannot measure this node", "Measuring this node again")?.error;
  if (blind) return { code: "blind", cause: `Its agent cannot measure it (${quoted(blind)}).`, cure: seeLog };
  if (!["0.0.0.0", "::", host].includes(listen))
    return {
      code: "listen",
      cause: `It reports to ${host}, TCP port ${port}, but the daemon listens only on ${listen}.`,
      cure: `Set daemon.listen to ${host}, or agent.managers to an address at which ${node.hostname} reaches the daemon.`,
    };
  const complaint = lines.findLast(({ manager }) => manager === `${host}:${port}`)?.error ?? "";
  if (complaint.includes("certificate"))
    return {
      code: "certificate",
      cause: `Something other than this daemon answers it at ${host}, TCP port ${port}.`,
      cure: "Remove the proxy or the port forwarding in between, or choose another agent.port.",
    };
  if (complaint !== "" && !/port \d+/.test(complaint))
    return { code: "refused", cause: `The daemon refuses its reports (${quoted(complaint)}).`, cure: seeLog };
  const from = node.address ?? node.hostname;
  return {
    code: "port",
    cause:
      complaint === ""
        ? `Its agent runs, but no report has come to TCP port ${port} on ${hostname} (${host}).`
        : `Its agent cannot reach TCP port ${port} on ${hostname} (${host}).`,
    cure: `Open that port to ${from} in each firewall between them. With ufw, on ${hostname}: ufw allow from ${shellWord(from)} to any port ${port} proto tcp`,
  };
}

export const hasStarted = ({ state }: AgentTask): boolean => state === "starting" || state === "running";
export const hasFailed = ({ state }: AgentTask): boolean => state === "failed" || state === "rejected";

export function whySilent(evidence: Evidence): Cause {
  const { task, image } = evidence;
  if (task && hasStarted(task)) return whyUnheard(evidence);
  if (task && hasFailed(task)) return whyFailed(evidence);
  if (task?.state === "preparing")
    return { code: "pulling", cause: `It is still pulling ${image}.`, cure: "Its agent starts when that is done." };
  return {
    code: "no-task",
    cause: `Swarm has started no agent there${task?.error === undefined ? "" : ` (${quoted(task.error)})`}.`,
    cure: `See: docker service ps --no-trunc ${AGENT_SERVICE}`,
  };
}
