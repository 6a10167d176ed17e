import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { isPath, type Order, type RunningTask, type Sighting, type Size, type Survey } from "../protocol/job.js";
import { listCopies } from "./copies.js";
import {
  type Container,
  fingerprintOf,
  get,
  inspectVolume,
  isLive,
  isThisJob,
  listContainers,
  serviceOf,
  unless,
} from "./engine.js";
import { isEmpty, type Layout, onHost, roomAt } from "./host.js";
import { mounts, presenceIn } from "./volumes.js";

/** What a node has of some volumes and paths. It changes nothing. */

const RECENT = 5 * 60_000;
const ANONYMOUS = /^[\da-f]{64}$/;
const DEFAULT_HEALTH_INTERVAL = 30_000;

/** The bytes are those that it takes on disk, so a hole counts for nothing and a hard link once. */
async function measure(folder: string, signal: AbortSignal): Promise<Size | undefined> {
  const find = spawn("find", [folder, "-xdev", "-printf", "%b %n %T@ %y\\n"], {
    stdio: ["ignore", "pipe", "ignore"],
    signal,
  });
  const ended = once(find, "close").then(
    () => true,
    () => false,
  );
  const size = { bytes: 0, files: 0, recentBytes: 0, modifiedAt: 0 };
  const recently = Date.now() - RECENT;
  for await (const line of createInterface({ input: find.stdout })) {
    const [blocks, links, seconds, type] = line.split(" ");
    const [bytes, modifiedAt] = [
      (512 * Number(blocks)) / (type === "d" ? 1 : Number(links) || 1),
      1000 * Number(seconds),
    ];
    size.files++;
    size.bytes += bytes;
    size.modifiedAt = Math.max(size.modifiedAt, Math.round(modifiedAt));
    if (modifiedAt > recently) size.recentBytes += bytes;
  }
  if (!(await ended) || size.files === 0) return undefined;
  return { ...size, bytes: Math.round(size.bytes), recentBytes: Math.round(size.recentBytes) };
}

/** Other options may hold a password. */
function storageOf({ type = "", device = "", o = "" }: Record<string, string>): Record<string, string> {
  return { type, device, o: /(?:^|,)\s*(addr=[^,]*)/.exec(o)?.[1] ?? "" };
}

async function sight(layout: Layout, source: string, live: Container[], signal?: AbortSignal): Promise<Sighting> {
  const volume = isPath(source) ? undefined : await inspectVolume(source);
  const presence = presenceIn(layout, source, volume);
  const users = live.filter((container) => mounts(layout, container, source));
  const hasFolder = presence === "data" || presence === "empty";
  const fault = layout.whyNotRenamable(source);
  return {
    source,
    presence,
    labels: volume?.Labels ?? {},
    storage: presence === "options" ? storageOf(volume?.Options ?? {}) : undefined,
    users: users.map((user) => ({ container: user.Names[0]?.slice(1) ?? user.Id, serviceId: serviceOf(user) })),
    size: hasFolder && signal ? await measure(layout.data(source), signal) : undefined,
    room: roomAt(layout.beside(source)),
    fault,
  };
}

async function describeTask(container: Container): Promise<RunningTask> {
  type Health = { Test?: string[]; Interval?: number; StartPeriod?: number; StartInterval?: number };
  const inspected = await get<{ Config: { Healthcheck?: Health } }>(`/containers/${container.Id}/json`).catch(
    unless(404),
  );
  const { Test = ["NONE"], Interval, StartPeriod, StartInterval } = inspected?.Config.Healthcheck ?? {};
  const interval = ((StartPeriod && StartInterval) || Interval || 0) / 1e6 || DEFAULT_HEALTH_INTERVAL;
  const holdsSomething = (path: string): boolean => !existsSync(onHost(path)) || !isEmpty(onHost(path));
  return {
    serviceId: serviceOf(container)!,
    fingerprint: await fingerprintOf(container.ImageID),
    anonymous: (container.Mounts ?? []).flatMap(({ Type, Name = "", Source, Destination }) =>
      Type === "volume" && ANONYMOUS.test(Name) && holdsSomething(Source) ? Destination : [],
    ),
    healthDelayMs: Test[0] === "NONE" ? 0 : interval,
  };
}

export async function survey(layout: Layout, order: Extract<Order, { do: "survey" }>): Promise<Survey> {
  const live = (await listContainers()).filter(isLive);
  const signal = order.measureSeconds > 0 ? AbortSignal.timeout(order.measureSeconds * 1000) : undefined;
  const sightings: Sighting[] = [];
  for (const source of order.sources)
    sightings.push(await sight(layout, source, live, order.measure.includes(source) ? signal : undefined));
  const copies = listCopies(layout);
  if (signal) for (const copy of copies) copy.bytes = (await measure(onHost(copy.path), signal))?.bytes;
  const tasks = live.filter(
    (container) =>
      serviceOf(container) !== undefined && order.sources.some((source) => mounts(layout, container, source)),
  );
  const images: Survey["images"] = {};
  for (const image of order.images) {
    const fingerprint = await fingerprintOf(image);
    if (fingerprint !== undefined) images[image] = fingerprint;
  }
  return {
    imageId: (await listContainers()).find(isThisJob)!.ImageID,
    sightings,
    copies,
    tasks: await Promise.all(tasks.map(describeTask)),
    images,
  };
}
