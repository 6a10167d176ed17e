import { lstatSync, readlinkSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../base/errors.js";
import type { PathFact } from "../protocol/report.js";

/** A line of /proc/self/mountinfo. `root` is the folder of the file system that shows at `point`. */
export type MountEntry = { device: string; root: string; point: string; type: string; source: string; options: string };

/** What tells one machine's storage from another's. */
export type StorageView = { hostRoot: string; bootId: string; mounts: MountEntry[] };

/** File systems that one named server exports. */
const EXPORTED = /^(nfs4?|cifs|smb3|fuse\.sshfs)$/;
/** File systems that nodes reach through any of their members, or through a shared disk. */
const CLUSTERED = /^(ceph|lustre|gpfs|beegfs|gfs2|ocfs2|fuse\.(glusterfs|ceph-fuse|juicefs|seaweedfs|mfs))$/;
const LOOPBACK = /^(\/\/|\w+@)?(localhost|127\.[\d.]+|\[::1\])[:/]/;
const MOST_LINKS = 40;

export function parseMounts(mountinfo: string): MountEntry[] {
  const unescaped = (text = ""): string =>
    text.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  return Array.from(mountinfo.matchAll(/^\d+ \d+ (\S+) (\S+) (\S+) .*? - (\S+) (\S*) ?(\S*)/gm), (match) => ({
    device: match[1]!,
    root: unescaped(match[2]),
    point: unescaped(match[3]),
    type: unescaped(match[4]),
    source: unescaped(match[5]),
    options: unescaped(match[6]),
  }));
}

/** Follows links as the host would: an absolute one starts again at `hostRoot`, not at the agent's own root. */
function resolveWithin(hostRoot: string, path: string): string {
  const pending = path.split("/");
  let resolved = "/";
  for (let links = 0, name; (name = pending.shift()) !== undefined;) {
    const next = join(resolved, name);
    if (!lstatSync(join(hostRoot, next)).isSymbolicLink()) {
      resolved = next;
      continue;
    }
    if (++links > MOST_LINKS) throw Object.assign(new Error("Too many links"), { code: "ELOOP" });
    const target = readlinkSync(join(hostRoot, next));
    resolved = target.startsWith("/") ? "/" : dirname(next);
    pending.unshift(...target.split("/"));
  }
  return join(hostRoot, resolved);
}

/** The last mount over a path hides the earlier ones, unless an earlier one is deeper. */
export function mountOf(path: string, mounts: MountEntry[]): MountEntry | undefined {
  const over = mounts.filter(({ point }) => join(path, "/").startsWith(join(point, "/")));
  return over.sort((a, b) => a.point.length - b.point.length).at(-1);
}

/** In doubt two nodes' identities differ, which only keeps a task where it is. */
function identify(path: string, { bootId, mounts }: StorageView): string {
  const { dev, ino } = statSync(path, { bigint: true });
  const mount = mountOf(path, mounts);
  // Machines cloned from one image agree on device and inode, so those count only under one running kernel.
  if (!mount || !(EXPORTED.test(mount.type) || CLUSTERED.test(mount.type))) return `local:${bootId}:${dev}:${ino}`;
  const family = mount.type.replace("nfs4", "nfs").replace("smb3", "cifs");
  const within = (base: string): string => join(base, mount.root, path.slice(mount.point.length), ".");
  if (EXPORTED.test(mount.type) && !LOOPBACK.test(mount.source)) return `${family}:${within(mount.source)}`;
  // The server's name says nothing here, but every client sees the same inode.
  const volume = /^[^/]*:(.*)$/.exec(mount.source)?.[1] ?? "";
  return `${family}:${within(`/${volume}`)}:${ino}`;
}

/** Undefined if it cannot be told, as when permission is denied. This blocks for as long as the file system does. */
export function describePath(path: string, view: StorageView): PathFact | undefined {
  try {
    return { path, exists: true, identity: identify(resolveWithin(view.hostRoot, path), view).slice(-4096) };
  } catch (error) {
    return ["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "") ? { path, exists: false } : undefined;
  }
}
