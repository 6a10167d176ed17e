import {
  closeSync,
  existsSync,
  fsyncSync,
  lstatSync,
  opendirSync,
  openSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  statfsSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { isUnder } from "../base/paths.js";
import { codeOf } from "../base/errors.js";
import { HOST_ROOT, isPath, type Room } from "../protocol/job.js";
import { get } from "./engine.js";

/** The node's files, which the job has under one mount, since a rename cannot cross two. */

const MOST_LINKS = 40;
const SYSTEM_FOLDER =
  /^\/((etc|usr|bin|sbin|lib|lib64|boot|home|root|run|tmp|var(\/(lib|log|tmp))?)?$|(proc|sys|dev)\b)/;

export const shown = (path: string): string => path.slice(HOST_ROOT.length) || "/";

/** Follows links as the node would: an absolute one leads to the node's root, and not the container's. */
export function onHost(path: string, links = 0): string {
  if (path === "/") return HOST_ROOT;
  const here = join(onHost(dirname(path), links), basename(path));
  if (!lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()) return here;
  if (links === MOST_LINKS) throw new Error(`${path} is a loop of symbolic links`);
  const target = readlinkSync(here);
  return onHost(join(isPath(target) ? "/" : shown(dirname(here)), target), links + 1);
}

export function flush(path: string): void {
  const descriptor = openSync(path, "r");
  fsyncSync(descriptor);
  closeSync(descriptor);
}

/** A rename that a loss of power does not take back. */
export function renameDurably(from: string, to: string): void {
  renameSync(from, to);
  flush(dirname(to));
  flush(dirname(from));
}

export function isEmpty(folder: string): boolean {
  const entries = opendirSync(folder);
  try {
    return entries.readSync() === null;
  } finally {
    entries.closeSync();
  }
}

/** Says whether the folder is gone. It never removes anything inside it. */
export function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(folder);
  } catch (error) {
    if (codeOf(error) === "ENOTEMPTY") return false;
    if (codeOf(error) !== "ENOENT") throw error;
  }
  return true;
}

export function roomAt(path: string): Room {
  if (!existsSync(path)) return roomAt(dirname(path));
  const { bavail, blocks, bsize, files, ffree } = statfsSync(path);
  return { freeBytes: bavail * bsize, totalBytes: blocks * bsize, freeFiles: files > 0 ? ffree : undefined };
}

function mountPoints(): string[] {
  const unescaped = (text: string): string =>
    text.replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  return readFileSync("/proc/self/mountinfo", "utf8")
    .split("\n")
    .map((line) => unescaped(line.split(" ")[4] ?? ""));
}

/** Where a node keeps each source's data, and the copies of it that are not in use. */
export class Layout {
  private constructor(private readonly dockerRoot: string) {}

  static async read(): Promise<Layout> {
    return new Layout(onHost((await get<{ DockerRootDir: string }>("/info")).DockerRootDir));
  }

  /** It is outside every volume's folder, where `docker volume prune` does not reach. */
  get own(): string {
    return join(this.dockerRoot, "swarmopt");
  }

  data(source: string): string {
    return isPath(source) ? onHost(source) : join(onHost(shown(join(this.dockerRoot, "volumes"))), source, "_data");
  }

  /** On the data's file system, so that one rename brings a copy into use. */
  beside(source: string): string {
    return isPath(source) ? join(dirname(this.data(source)), ".swarmopt") : this.own;
  }

  whyNotRenamable(source: string): string | undefined {
    const data = this.data(source);
    if (isPath(source) && (SYSTEM_FOLDER.test(shown(data)) || isUnder(this.dockerRoot, data)))
      return `${source} is a folder of the system's`;
    const beside = this.beside(source);
    const between = mountPoints().find(
      (point) => isUnder(point, data) || (isUnder(data, point) && !isUnder(beside, point)),
    );
    if (between !== undefined) return `${shown(between)} is a mount point, and data cannot be renamed across one`;
    const isLinked = !isPath(source) && dirname(dirname(dirname(data))) !== this.dockerRoot;
    return isLinked ? "Docker's folder of volumes is a link to another place" : undefined;
  }
}
