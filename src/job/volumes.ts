import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isUnder } from "../base/paths.js";
import { GUARD_DEVICE, GUARD_LABEL, isPath, type Presence } from "../protocol/job.js";
import {
  type Container,
  inspectVolume,
  isLive,
  jobOf,
  listContainers,
  removeContainer,
  send,
  serviceOf,
  unless,
  type Volume,
} from "./engine.js";
import { flush, isEmpty, type Layout, onHost } from "./host.js";

/** A volume is open, closed or a guard. Docker can start no container on either of the last two. */

const REMOVAL_TRIES = 25;

export function presenceIn(layout: Layout, source: string, volume: Volume | undefined): Presence {
  if (!isPath(source)) {
    if (!volume) return "absent";
    if (volume.Options?.device === GUARD_DEVICE) return "guard";
    if (volume.Driver !== "local" || Object.keys(volume.Options ?? {}).length > 0) return "options";
  }
  const data = layout.data(source);
  if (!existsSync(data)) return isPath(source) ? "absent" : "closed";
  if (!statSync(data).isDirectory()) return "file";
  return isEmpty(data) ? "empty" : "data";
}

export async function presenceOf(layout: Layout, source: string): Promise<Presence> {
  return presenceIn(layout, source, isPath(source) ? undefined : await inspectVolume(source));
}

/** Monitors mount the whole of `/` or of Docker's root, and so count only for a path that they may write. */
export function mounts(layout: Layout, container: Container, source: string): boolean {
  const data = layout.data(source);
  return (
    jobOf(container) === undefined &&
    (container.Mounts ?? []).some(({ Type, Name, Source, RW }) => {
      if (Type !== "bind") return Name === source;
      const bound = onHost(Source);
      return isUnder(bound, data) || (isPath(source) && RW && Source !== "/" && isUnder(data, bound));
    })
  );
}

export async function usersOf(layout: Layout, source: string): Promise<Container[]> {
  return (await listContainers()).filter((container) => isLive(container) && mounts(layout, container, source));
}

/** Docker removes no volume that a container names. Only Swarm's ended tasks are removed for that. */
export async function removeVolume(layout: Layout, name: string): Promise<boolean> {
  for (let attempt = 0; attempt < REMOVAL_TRIES; attempt++) {
    const presence = await presenceOf(layout, name);
    if (presence === "absent") return true;
    if (presence !== "guard" && presence !== "closed") return false;
    const holders = (await listContainers()).filter(({ Mounts }) => Mounts?.some(({ Name }) => Name === name));
    if (holders.some((holder) => serviceOf(holder) === undefined)) return false;
    await Promise.all(holders.map((holder) => removeContainer(holder)));
    if ((await send("DELETE", `/volumes/${encodeURIComponent(name)}`).catch(unless(404, 409))) !== undefined)
      return true;
    await sleep(200);
  }
  return false;
}

export async function createVolume(Name: string, Labels: Record<string, string>): Promise<void> {
  await send("POST", "/volumes/create", { Name, Labels });
}

/** Docker ignores the options if the name is taken, so this says whether it really is a guard. */
export async function createGuard(layout: Layout, Name: string): Promise<boolean> {
  const DriverOpts = { type: "none", o: "bind", device: GUARD_DEVICE };
  await send("POST", "/volumes/create", { Name, DriverOpts, Labels: { [GUARD_LABEL]: "true" } });
  if ((await presenceOf(layout, Name)) !== "guard") return false;
  // Docker does not sync a volume's options, and without them a guard is an empty volume.
  const folder = dirname(layout.data(Name));
  [join(folder, "opts.json"), folder, dirname(folder)].filter(existsSync).forEach(flush);
  return true;
}
