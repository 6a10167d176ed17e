import { createHash, timingSafeEqual } from "node:crypto";
import type { AddressInfo, Server } from "node:net";
import { codeOf, messageOf, UserError } from "../base/errors.js";

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** Compares digests, so that neither the length nor the content of a secret shows in the time taken. */
export function secretMatcher(secrets: readonly string[]): (offered: string) => boolean {
  const accepted = secrets.map(digest);
  return (text) => {
    const offered = digest(text);
    return accepted.filter((known) => timingSafeEqual(known, offered)).length > 0;
  };
}

type Address = { host: string; port: number };
type App = { server: Server; listen(address: Address): Promise<unknown>; close(): PromiseLike<unknown> };
type Wording = { clients: string; setting: string; whenTaken: string };

/** Opens the port and returns its number, or says which setting to change. */
export async function listen(app: App, { host, port }: Address, wording: Wording): Promise<number> {
  try {
    await app.listen({ host, port });
    return (app.server.address() as AddressInfo).port;
  } catch (error) {
    await app.close();
    const causes: Record<string, string> = {
      EADDRINUSE: `the port is in use. ${wording.whenTaken}`,
      EACCES: `permission denied. Set ${wording.setting} to 1024 or above`,
    };
    const cause = causes[codeOf(error) ?? ""] ?? `${messageOf(error)}. Set daemon.listen to an address of this machine`;
    throw new UserError(`Cannot listen for ${wording.clients} on ${host}:${port}: ${cause}.`);
  }
}
