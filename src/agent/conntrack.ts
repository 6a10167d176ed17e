import { isIPv6, SocketAddress } from "node:net";

/** One line of /proc/PID/net/nf_conntrack. `bytes` counts both directions, and is absent while accounting is off. */
export type Connection = { key: string; caller: string; callee: string; bytes?: number };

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
