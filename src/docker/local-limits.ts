import { z } from "zod";
import { validate } from "../base/validate.js";
import type { DockerClient } from "./client.js";

/** The container of a running task. */
export type TaskContainer = { id: string; taskId: string; service: string };

/** The settings that a container update really applies, on every engine. In an update, "" and 0 mean "unchanged". */
export type CpuSettings = { CpusetCpus: string; CpuShares: number };

const TASK_LABEL = "com.docker.swarm.task.id";
const CURE = "Check DOCKER_HOST.";
const listSchema = z.array(z.object({ Id: z.string().regex(/^\w+$/), Labels: z.record(z.string(), z.string()) }));
const settingsSchema = z.object({ HostConfig: z.object({ CpusetCpus: z.string(), CpuShares: z.number() }) });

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

export async function updateCpuSettings(
  client: DockerClient,
  id: string,
  settings: Partial<CpuSettings>,
): Promise<void> {
  await client.post(`/containers/${id}/update`, {}, settings);
}
