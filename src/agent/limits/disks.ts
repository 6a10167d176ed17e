import { existsSync, readdirSync } from "node:fs";
import { basename } from "node:path";
import { wholeDisk } from "../block-devices.js";
import { readKernelFile } from "../kernel-files.js";
import { type MountEntry, mountOf, parseMounts } from "../storage.js";

/** Finds the disks under a container from kernel tables alone: a `stat` could hang on a dead NFS server. */

/** `process` is the container's /proc/PID, unless that is out of sight. */
export type KernelView = { proc: string; sys: string; process: string | undefined };

const line = (path: string): string | undefined => readKernelFile(path)?.trim();

function blockDevices(sys: string): string[] {
  return existsSync(`${sys}/block`) ? readdirSync(`${sys}/block`) : [];
}

/** Btrfs shows a made-up device number, but names its real device. */
function deviceOf({ device, source }: MountEntry, sys: string): string | undefined {
  if (!device.startsWith("0:")) return device;
  if (!source.startsWith("/dev/")) return undefined;
  const mapped = source.startsWith("/dev/mapper/")
    ? blockDevices(sys).find((name) => line(`${sys}/block/${name}/dm/name`) === basename(source))
    : undefined;
  return line(`${sys}/class/block/${mapped ?? basename(source)}/dev`);
}

function everyDisk(sys: string): string[] {
  const names = blockDevices(sys).filter((name) => !/^(loop|ram|zram|sr|fd)\d/.test(name));
  return names.flatMap((name) => line(`${sys}/block/${name}/dev`) ?? []);
}

/** The disks of a container's writable layer, volumes and bind mounts; all of the node's if its process is hidden. */
export function disksOf({ proc, sys, process }: KernelView): string[] {
  const table = process === undefined ? undefined : readKernelFile(`${process}/mountinfo`);
  if (table === undefined) return everyDisk(sys);
  const mounts = parseMounts(table);
  const upper = /upperdir=([^,]+)/.exec(mounts.find(({ point }) => point === "/")?.options ?? "")?.[1];
  const layer = upper === undefined ? undefined : mountOf(upper, parseMounts(line(`${proc}/1/mountinfo`) ?? ""));
  const devices = [...mounts, ...(layer ? [layer] : [])].flatMap((mount) => deviceOf(mount, sys) ?? []);
  return [...new Set(devices.flatMap((device) => wholeDisk(device, sys) ?? []))].sort();
}
