import { z } from "zod";
import { UserError } from "../base/errors.js";
import { SECOND } from "../base/units.js";
import { type LiveTask, SwarmError } from "../cluster/swarm.js";
import { AGENT_LABEL, AGENT_SERVICE, TOKEN_FILE_PREFIX } from "../protocol/agent-service.js";
import type { DockerClient } from "./client.js";
import { liveTask } from "./live.js";
import { parse, parseList, taskSchema } from "./schemas.js";

export type Part = { kind: "configs" | "secrets"; id: string; name: string };

/** `tokens` are the secrets that it mounts, by the id of each daemon's node. */
export type DeployedAgents = {
  id: string;
  version: number;
  revision: string;
  image: string;
  constraints: string[];
  tokens: Map<string, Part>;
  programs: string[];
};

export type AgentTask = LiveTask & { revision?: string };

const LOG = { lines: 100, time: 2 * SECOND };

const labels = z.record(z.string(), z.string()).nullish();
const container = z.object({
  Image: z.string().default(""),
  Labels: labels,
  Args: z.array(z.string()).nullish(),
  Env: z.array(z.string()).nullish(),
  Configs: z.array(z.object({ ConfigID: z.string() })).nullish(),
  Secrets: z
    .array(z.object({ SecretID: z.string(), SecretName: z.string(), File: z.object({ Name: z.string() }) }))
    .nullish(),
});
const serviceSchema = z.object({
  ID: z.string(),
  Version: z.object({ Index: z.number() }),
  Spec: z.object({
    Name: z.string(),
    Labels: labels,
    TaskTemplate: z.object({
      ContainerSpec: container.prefault({}),
      Placement: z.object({ Constraints: z.array(z.string()).nullish() }).nullish(),
    }),
  }),
});
const containerOfTask = z.object({ Spec: z.object({ ContainerSpec: container.prefault({}) }) });
const partSchema = z.object({ ID: z.string(), Spec: z.object({ Name: z.string() }) });

/** The agent's global service, with its configs and secrets. */
export class AgentService {
  constructor(private readonly docker: DockerClient) {}

  /** `foreign` is a service of that name that `install` did not make. */
  async find(): Promise<DeployedAgents | "foreign" | undefined> {
    const found = await this.docker.find(`/services/${AGENT_SERVICE}`);
    if (found === undefined) return undefined;
    const { ID, Version, Spec } = parse(serviceSchema, found, "service");
    const revision = Spec.Labels?.[AGENT_LABEL];
    if (revision === undefined) return "foreign";
    const { ContainerSpec, Placement } = Spec.TaskTemplate;
    const tokens = (ContainerSpec.Secrets ?? [])
      .filter(({ File }) => File.Name.startsWith(TOKEN_FILE_PREFIX))
      .map(({ SecretID: id, SecretName: name, File }): [string, Part] => [
        File.Name.slice(TOKEN_FILE_PREFIX.length),
        { kind: "secrets", id, name },
      ]);
    return {
      id: ID,
      version: Version.Index,
      revision,
      image: ContainerSpec.Image,
      constraints: Placement?.Constraints ?? [],
      tokens: new Map(tokens),
      programs: (ContainerSpec.Configs ?? []).map(({ ConfigID }) => ConfigID),
    };
  }

  async read(): Promise<DeployedAgents | undefined> {
    const found = await this.find();
    return found === "foreign" ? undefined : found;
  }

  /** The name of the service that runs swarmopt's daemon from deploy/stack.yml, if one does. */
  async stackController(): Promise<string | undefined> {
    const services = parseList(serviceSchema, await this.docker.get("/services"), "services");
    return services.find(({ Spec }) => {
      const { Args, Env } = Spec.TaskTemplate.ContainerSpec;
      return Args?.[0] === "daemon" && Env?.some((entry) => entry.startsWith("SWARMOPT_AGENT_HOST_ROOT="));
    })?.Spec.Name;
  }

  async write(spec: object, over: DeployedAgents | undefined): Promise<void> {
    if (over) await this.docker.post(`/services/${over.id}/update`, { version: over.version }, spec);
    else await this.docker.post("/services/create", {}, spec);
  }

  async parts(): Promise<Part[]> {
    const lists = (["configs", "secrets"] as const).map(async (kind) => {
      const found = await this.docker.get(`/${kind}`, { filters: { label: [AGENT_LABEL] } }).catch((error: unknown) => {
        // Behind a socket proxy that hides secrets, `uninstall` still has its other work to do.
        if (!SwarmError.is(error, "forbidden")) throw error;
      });
      return parseList(partSchema, found, kind).map(({ ID, Spec }) => ({ kind, id: ID, name: Spec.Name }));
    });
    return (await Promise.all(lists)).flat();
  }

  async addPart(kind: Part["kind"], name: string, content: string): Promise<Part> {
    const spec = { Name: name, Labels: { [AGENT_LABEL]: "" }, Data: Buffer.from(content).toString("base64") };
    const { ID } = parse(z.object({ ID: z.string() }), await this.docker.post(`/${kind}/create`, {}, spec), "answer");
    return { kind, id: ID, name };
  }

  async remove(kind: Part["kind"] | "services", id: string): Promise<void> {
    await this.docker.delete(`/${kind}/${id}`).catch((error: unknown) => {
      if (!SwarmError.is(error, "missing")) throw error;
    });
  }

  /** Those of a service that has been removed too, until their nodes have ended them. */
  async tasks(): Promise<AgentTask[]> {
    const found = await this.docker.get("/tasks", { filters: { label: [AGENT_LABEL] } });
    return parseList(z.unknown(), found, "tasks").map((task) => ({
      ...liveTask(parse(taskSchema, task, "task")),
      revision: parse(containerOfTask, task, "task").Spec.ContainerSpec.Labels?.[AGENT_LABEL],
    }));
  }

  /** The end of a task's log, as far as its node gives it in time. It follows, for the reason that a job's does. */
  async logOf(taskId: string): Promise<string[]> {
    const [lines, signal] = [[] as string[], AbortSignal.timeout(LOG.time)];
    const query = { stdout: 1, stderr: 1, follow: 1, tail: LOG.lines };
    try {
      for await (const line of this.docker.lines(`/tasks/${taskId}/logs`, query, signal)) lines.push(line);
    } catch (error) {
      if (!signal.aborted && !(error instanceof UserError)) throw error;
    }
    // Docker puts eight bytes before each line, of which the last is its length, and may be a line feed.
    return lines.map((line) => line.replace(/^\p{Cc}{6}.{0,2}/su, "")).filter((line) => line.trim() !== "");
  }
}
