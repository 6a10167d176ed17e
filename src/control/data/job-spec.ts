import { keptConstraint } from "../../cluster/tie.js";
import { HOST_ROOT, KEY_SECRET } from "../../protocol/job.js";

type Named = { id: string; name: string };

/** `link` joins the two copiers of a move: the secret with their key, and an overlay network or else the host's. */
export type JobSetting = {
  nodeId: string;
  image: string;
  program: Named;
  argument: string;
  link?: { network?: Named; key: Named };
};

const PROGRAM = "/swarmopt-job.cjs";
const SOCKET = "/var/run/docker.sock";
const fileOf = (Name: string): object => ({ Name, UID: "0", GID: "0", Mode: 0o400 });

/** It reserves nothing: before 29.6, Swarm counts finished tasks' reservations and evicts other tasks for them. */
export function jobSpec(common: { Labels: object }, { nodeId, image, program, argument, link }: JobSetting): object {
  return {
    ...common,
    // Not in job mode: Docker 20.10 neither stops nor removes the tasks of a job that is removed.
    Mode: { Replicated: { Replicas: 1 } },
    EndpointSpec: { Mode: "dnsrr" },
    TaskTemplate: {
      ContainerSpec: {
        Image: image,
        Labels: common.Labels,
        Command: ["node", PROGRAM],
        Args: [argument],
        Env: ["SWARMOPT_TASK={{.Task.ID}}"],
        User: "0",
        Healthcheck: { Test: ["NONE"] },
        Mounts: [
          { Type: "bind", Source: "/", Target: HOST_ROOT },
          { Type: "bind", Source: SOCKET, Target: SOCKET },
        ],
        Configs: [{ ConfigID: program.id, ConfigName: program.name, File: fileOf(PROGRAM) }],
        ...(link && {
          Secrets: [{ SecretID: link.key.id, SecretName: link.key.name, File: fileOf(KEY_SECRET) }],
          // Without it, `trusted.*` attributes are not even listed.
          CapabilityAdd: ["CAP_SYS_ADMIN"],
        }),
      },
      // The host's network takes no time to set up, and only a copier opens a connection.
      Networks: [{ Target: link?.network?.id ?? "host" }],
      Placement: { Constraints: [keptConstraint(nodeId)] },
      // `MaxAttempts` keeps the ended task and its log, even where the task history limit is 0.
      RestartPolicy: { Condition: "none", MaxAttempts: 1 },
      LogDriver: { Name: "json-file", Options: { "max-size": "10m", "max-file": "2" } },
    },
  };
}
