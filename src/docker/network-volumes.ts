import { digest } from "../cluster/specs.js";

const NETWORK_FILE_SYSTEM = /^(nfs4?|cifs|smb3)$/i;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/;

/**
 * Names the export behind a volume of the local driver, or nothing if its data is on the node. Only the server and the
 * path go in, since the other options may hold a password.
 */
export function networkStorageOf(options: Record<string, string> | null | undefined): string | undefined {
  const { type = "", device = "", o = "" } = options ?? {};
  if (!NETWORK_FILE_SYSTEM.test(type)) return undefined;
  const [, host = "", path = device] = /^\/\/([^/]*)(.*)$/.exec(device) ?? /^(.*?):(\/.*)$/.exec(device) ?? [];
  const server = (/(?:^|,)\s*addr=([^,]*)/.exec(o)?.[1] ?? host).trim().toLowerCase();
  // Each node would then reach a server of its own.
  if (LOOPBACK.test(server)) return undefined;
  return digest([/^nfs/i.test(type), server, path.replace(/\/+$/, "")]);
}
