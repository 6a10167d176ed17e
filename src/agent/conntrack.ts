import { execFile } from "node:child_process";
import { isIPv6, SocketAddress } from "node:net";
import { codeOf } from "../base/errors.js";
import { readKernelFile } from "./kernel-files.js";

/** One line of a connection table. `bytes` counts both directions, and is absent while accounting is off. */
export type Connection = { key: string; caller: string; callee: string; bytes?: number };

/** A task's connection table as text, or why it cannot be had and what to do about that. */
export type Table = { text: string; overNetlink: boolean } | { fault: string };

/** About 16,000 connections of one task. */
const MOST_TABLE_BYTES = 4 * 1024 ** 2;
/** The status of nsenter when it cannot find the program. */
const NOT_FOUND = 127;

const LINE = /^\S+ +\d+ +(\S+) [^\n]*?(src=(\S+) dst=(\S+)(?: sport=\d+ dport=\d+)?)([^\n]*)\n/gm;

/** The kernel writes IPv6 addresses in full, and Docker in short. */
export function canonical(address: string): string {
  return isIPv6(address) ? new SocketAddress({ address, family: "ipv6" }).address : address;
}

export function* parseConnections(table: string): Generator<Connection> {
  for (const [, protocol, tuple, caller, callee, rest] of table.matchAll(LINE)) {
    const counts = / bytes=(\d+).* bytes=(\d+)/.exec(rest!);
    yield {
      key: `${protocol} ${tuple}`,
      caller: canonical(caller!),
      callee: canonical(callee!),
      bytes: counts ? Number(counts[1]) + Number(counts[2]) : undefined,
    };
  }
}

function cureFor(error: Error, complaint: string): string {
  if (codeOf(error) === "ENOENT") return "nsenter is not installed. Install the package util-linux on the node";
  if ("code" in error && error.code === NOT_FOUND)
    return "conntrack is not installed. Install it on the node: `apt install conntrack`, or `dnf install conntrack-tools`";
  const cause = complaint.trim().split("\n")[0]!.slice(0, 200) || "it gave no answer";
  return (
    `conntrack failed (${cause}). Run the agent as root with the capabilities NET_ADMIN, SYS_ADMIN and SYS_PTRACE, ` +
    "and in a systemd unit add AF_NETLINK to RestrictAddressFamilies, as the shipped stack and units do"
  );
}

/** Node has no netlink sockets. The extended format is that of the file. */
function listOverNetlink(task: string): Promise<Table> {
  const command = [`--net=${task}/ns/net`, "conntrack", "--dump", "--output", "extended"];
  // Cron leaves the sbin folders out of the PATH.
  const env = { PATH: `${process.env.PATH ?? "/usr/bin:/bin"}:/usr/sbin:/sbin` };
  return new Promise((resolve) => {
    execFile("nsenter", command, { env, timeout: 5000, maxBuffer: MOST_TABLE_BYTES }, (error, text, complaint) => {
      if (!error || error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") resolve({ text, overNetlink: true });
      else resolve({ fault: `nf_conntrack cannot be read in /proc/PID/net, and ${cureFor(error, complaint)}` });
    });
  });
}

/** `task` is a task's /proc/PID. The file is cheaper, but Ubuntu's kernels, among others, are built without it. */
export async function readTable(task: string): Promise<Table> {
  const text = readKernelFile(`${task}/net/nf_conntrack`, MOST_TABLE_BYTES);
  return text === undefined ? listOverNetlink(task) : { text, overNetlink: false };
}
