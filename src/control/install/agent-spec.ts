import { createHash } from "node:crypto";
import { SECOND } from "../../base/units.js";
import type { Settings } from "../../config/settings.js";
import type { Part } from "../../docker/agent-service.js";
import {
  AGENT_LABEL,
  AGENT_SERVICE,
  type AgentArgument,
  NODE_RUN,
  TOKEN_FILE_PREFIX,
} from "../../protocol/agent-service.js";
import { HOST_ROOT } from "../../protocol/job.js";

/** `tokens` are by the id of each daemon's node. `without` is the node that needs no agent, if there is one. */
export type AgentSetting = {
  image: string;
  program: Part;
  tokens: ReadonlyMap<string, Part>;
  settings: Pick<Settings, "agent" | "logLevel">;
  without: string | undefined;
};

const PROGRAM = "/swarmopt-agent.cjs";
const SOCKET = "/var/run/docker.sock";
const HEARTBEAT = "/dev/shm/swarmopt.alive";

export const shortDigest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 12);

const nanoseconds = (milliseconds: number): number => milliseconds * 1e6;
const fileOf = (Name: string): object => ({ Name, UID: "0", GID: "0", Mode: 0o400 });
const bind = (Source: string, Target: string): object => ({ Type: "bind", Source, Target });

/** Process 1 outlives an agent that is killed, so that the agent's guard can still lift what it held back. */
const SUPERVISOR = `node "$0" "$@" & p=$!; trap 'kill $p' TERM INT
wait $p; s=$?; while kill -0 $p 2>/dev/null; do wait $p; s=$?; done; [ $s = 0 ] || sleep 1; exit $s`;

const CONTAINER = {
  Command: ["sh", "-c", SUPERVISOR, PROGRAM],
  Env: [`SWARMOPT_HEARTBEAT_FILE=${HEARTBEAT}`],
  User: "0",
  CapabilityDrop: ["ALL"],
  // The first to look for the paths that services mount, and the others to count bytes between them.
  CapabilityAdd: ["CAP_DAC_READ_SEARCH", "CAP_NET_ADMIN", "CAP_SYS_ADMIN", "CAP_SYS_CHROOT", "CAP_SYS_PTRACE"],
  // A confined container may not use the socket.
  Privileges: { SELinuxContext: { Disable: true } },
  Mounts: [
    bind(SOCKET, SOCKET),
    { ...bind("/", HOST_ROOT), ReadOnly: true },
    // Writable for byte counts, and for limits.
    bind("/proc", `${HOST_ROOT}/proc`),
    bind("/sys/fs/cgroup", `${HOST_ROOT}/sys/fs/cgroup`),
    { ...bind("/run", NODE_RUN), BindOptions: { NonRecursive: true } },
  ],
  // The agent writes this file every 5 s, so removing it fails only when it hangs.
  Healthcheck: {
    Test: ["CMD", "rm", HEARTBEAT],
    Interval: nanoseconds(30 * SECOND),
    Timeout: nanoseconds(30 * SECOND),
    StartPeriod: nanoseconds(120 * SECOND),
    Retries: 3,
  },
};

const argumentOf = ({ agent, logLevel }: AgentSetting["settings"]): Omit<AgentArgument, "revision"> => ({
  agent: { ...agent, hostRoot: HOST_ROOT },
  logLevel,
});

const inOrder = (tokens: AgentSetting["tokens"]): [string, Part][] => [...tokens].sort(([a], [b]) => (a < b ? -1 : 1));

/** It changes with whatever replaces the tasks. Names stand for the content of configs and secrets. */
export function revisionOf({ image, program, tokens, settings }: AgentSetting): string {
  const names = [program, ...inOrder(tokens).map(([, part]) => part)].map(({ name }) => name);
  return shortDigest(JSON.stringify([CONTAINER, image, names, argumentOf(settings)]));
}

export function constraintsOf({ without }: AgentSetting): string[] {
  return ["node.platform.os == linux", ...(without === undefined ? [] : [`node.id != ${without}`])];
}

/** It reserves nothing, so it fits on a full node and takes no room from the user's tasks. */
export function agentSpec(setting: AgentSetting): object {
  const { image, program, tokens, settings } = setting;
  const revision = revisionOf(setting);
  return {
    Name: AGENT_SERVICE,
    // The second is for a daemon of an earlier release, which takes this for a service like any other.
    Labels: { [AGENT_LABEL]: revision, "swarmopt.enable": "false" },
    Mode: { Global: {} },
    EndpointSpec: { Mode: "dnsrr" },
    // The old agent measures on until the new one asks for the node, so one that cannot start costs no data.
    UpdateConfig: { Parallelism: 0, Order: "start-first", FailureAction: "continue" },
    TaskTemplate: {
      ContainerSpec: {
        ...CONTAINER,
        Image: image,
        Labels: { [AGENT_LABEL]: revision },
        Args: [JSON.stringify({ ...argumentOf(settings), revision })],
        Configs: [{ ConfigID: program.id, ConfigName: program.name, File: fileOf(PROGRAM) }],
        Secrets: inOrder(tokens).map(([nodeId, { id, name }]) => ({
          SecretID: id,
          SecretName: name,
          File: fileOf(TOKEN_FILE_PREFIX + nodeId),
        })),
      },
      // Reports then come from the node's own address, and need no overlay network.
      Networks: [{ Target: "host" }],
      Placement: { Constraints: constraintsOf(setting) },
      RestartPolicy: { Condition: "any", Delay: nanoseconds(5 * SECOND) },
      LogDriver: { Name: "json-file", Options: { "max-size": "10m", "max-file": "3" } },
    },
  };
}
