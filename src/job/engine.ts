import { createHash } from "node:crypto";
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { JOB_LABEL } from "../protocol/job.js";

/** The few calls that a job makes to its node's engine. dockerode would not fit in a Docker config. */

export type Volume = { Driver: string; Labels: Record<string, string> | null; Options: Record<string, string> | null };
export type ContainerMount = { Type: string; Name?: string; Source: string; Destination: string; RW: boolean };
export type Container = {
  Id: string;
  Names: string[];
  ImageID: string;
  State: string;
  Labels: Record<string, string> | null;
  Mounts: ContainerMount[] | null;
};

class EngineError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export async function send(method: string, path: string, body?: object): Promise<string> {
  const call = request({ socketPath: "/var/run/docker.sock", method, path });
  if (body) call.setHeader("content-type", "application/json");
  const [response] = (await once(call.end(body && JSON.stringify(body)), "response")) as [IncomingMessage];
  const answer = await text(response);
  if (response.statusCode! < 400) return answer;
  throw new EngineError(response.statusCode!, `Docker said: ${(JSON.parse(answer) as { message: string }).message}`);
}

export function unless(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof EngineError && statuses.includes(error.status)) return undefined;
    throw error;
  };
}

export const get = async <T>(path: string): Promise<T> => JSON.parse(await send("GET", path)) as T;

export const inspectVolume = (name: string): Promise<Volume | undefined> =>
  get<Volume>(`/volumes/${encodeURIComponent(name)}`).catch(unless(404));

export const listContainers = (): Promise<Container[]> => get("/containers/json?all=1");

export const isLive = ({ State }: Container): boolean => !["created", "exited", "dead"].includes(State);
export const serviceOf = ({ Labels }: Container): string | undefined => Labels?.["com.docker.swarm.service.id"];
export const jobOf = ({ Labels }: Container): string | undefined => Labels?.[JOB_LABEL];
export const isThisJob = ({ Labels }: Container): boolean =>
  Labels?.["com.docker.swarm.task.id"] === process.env.SWARMOPT_TASK;

/** Without `force`, Docker refuses a container that has started meanwhile. */
export async function removeContainer({ Id }: Container, { force = false } = {}): Promise<void> {
  await send("DELETE", `/containers/${Id}?force=${force}`).catch(unless(404, 409));
}

/** Equal for the same code, also where two engines' image stores give it different ids. */
export async function fingerprintOf(image: string): Promise<string | undefined> {
  type Image = { RootFS: { Layers?: string[] }; Config: Record<string, string[] | null> | null };
  const found = await get<Image>(`/images/${image}/json`).catch(unless(400, 404));
  if (!found) return undefined;
  const settings = ["Entrypoint", "Cmd", "Env"].map((key) => found.Config?.[key] ?? []);
  return createHash("sha256")
    .update(JSON.stringify([found.RootFS.Layers, settings]))
    .digest("hex")
    .slice(0, 20);
}
