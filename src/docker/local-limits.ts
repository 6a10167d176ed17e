import { z } from "zod";
import { SECOND } from "../base/units.js";
import { validate } from "../base/validate.js";
import type { DockerClient } from "./client.js";

/** The container of a running task. */
export type TaskContainer = { id: string; taskId: string; service: string };

/** The settings that a container update really applies, on every engine. In an update, "" and 0 mean "unchanged". */
export type CpuSettings = { CpusetCpus: string; CpuShares: number };

/** `runc` is its version, where it is the engine's default runtime. */
export type Runtime = { cgroupV2: boolean; runc?: string };

/** A health check's terms, and how it has gone. Times are in milliseconds, and `failures` are those in a row. */
export type Health = {
  isStarting: boolean;
  interval: number;
  timeout: number;
  retries: number;
  failures: number;
  lastTook: number;
};

const TASK_LABEL = "com.docker.swarm.task.id";
const CURE = "Check DOCKER_HOST.";
const listSchema = z.array(z.object({ Id: z.string().regex(/^\w+$/), Labels: z.record(z.string(), z.string()) }));
const settingsSchema = z.object({ HostConfig: z.object({ CpusetCpus: z.string(), CpuShares: z.number() }) });
const term = z.number().optional();
const healthSchema = z.object({
  Config: z.object({ Healthcheck: z.object({ Interval: term, Timeout: term, Retries: term }).nullish() }),
  State: z.object({
    Health: z.object({
      Status: z.string(),
      FailingStreak: z.number(),
      Log: z.array(z.object({ Start: z.string(), End: z.string() })).nullish(),
    }),
  }),
});
const infoSchema = z.object({ CgroupVersion: z.string().optional() });
const versionSchema = z.object({ Components: z.array(z.object({ Name: z.string(), Version: z.string() })).nullish() });

/** Paused containers are listed too, since they keep their limits. */
export async function listTaskContainers(client: DockerClient): Promise<TaskContainer[]> {
  const answer = await client.get("/containers/json", { filters: { label: [TASK_LABEL] } });
  return validate(listSchema, answer, "Docker's list of containers", CURE).flatMap(({ Id, Labels }) => {
    const [taskId, service] = [Labels[TASK_LABEL], Labels["com.docker.swarm.service.name"]];
    return taskId && service ? [{ id: Id, taskId, service }] : [];
  });
}

export async function readCpuSettings(client: DockerClient, id: string): Promise<CpuSettings> {
  const answer = await client.get(`/containers/${id}/json`);
  return validate(settingsSchema, answer, "Docker's description of a container", CURE).HostConfig;
}

/** For a container that has a health check. A term that is 0 or absent has Docker's default. */
export async function readHealth(client: DockerClient, id: string): Promise<Health> {
  const answer = await client.get(`/containers/${id}/json`);
  const { Config, State } = validate(healthSchema, answer, "Docker's description of a container", CURE);
  const { Interval = 0, Timeout = 0, Retries = 0 } = Config.Healthcheck ?? {};
  const last = State.Health.Log?.at(-1);
  return {
    isStarting: State.Health.Status === "starting",
    interval: Interval / 1e6 || 30 * SECOND,
    timeout: Timeout / 1e6 || 30 * SECOND,
    retries: Retries || 3,
    failures: State.Health.FailingStreak,
    lastTook: last ? Date.parse(last.End) - Date.parse(last.Start) : 0,
  };
}

export async function readRuntime(client: DockerClient): Promise<Runtime> {
  const { CgroupVersion } = validate(infoSchema, await client.get("/info"), "Docker's description of itself", CURE);
  if (CgroupVersion !== "2") return { cgroupV2: false };
  const { Components } = validate(versionSchema, await client.get("/version"), "Docker's versions", CURE);
  return { cgroupV2: true, runc: Components?.find(({ Name }) => Name === "runc")?.Version };
}

export async function updateCpuSettings(
  client: DockerClient,
  id: string,
  settings: Partial<CpuSettings>,
): Promise<void> {
  await client.post(`/containers/${id}/update`, {}, settings);
}
