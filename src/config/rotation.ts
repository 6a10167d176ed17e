import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../base/atomic-write.js";
import { readText } from "../base/files.js";
import { createSecrets, SECRET_FILES } from "./secrets.js";

/**
 * Changes a daemon's secrets in steps, between which it and its agents still agree. The new ones wait in a folder,
 * which also shows that a rotation is open. Every step can be repeated.
 */

const { certificate, publicCertificate, agentToken, spanToken, dashboardToken } = SECRET_FILES;

export const nextFolder = (secretsDir: string): string => join(secretsDir, "swarmopt-next");
export const isRotating = (secretsDir: string): boolean => existsSync(nextFolder(secretsDir));

const read = (folder: string, name: string): string => readText(join(folder, name), "secret", 64 * 1024);

function write(secretsDir: string, name: string, text: string): Promise<void> {
  return writeAtomically(join(secretsDir, name), text, name === publicCertificate ? 0o644 : 0o600);
}

async function addToken(secretsDir: string, name: string): Promise<void> {
  const [present, next] = [read(secretsDir, name), read(nextFolder(secretsDir), name)];
  if (!present.includes(next.trim())) await write(secretsDir, name, next + present);
}

/** Afterwards agent.token holds the new token beside the old, for agents to learn before the daemon changes. */
export async function beginRotation(secretsDir: string): Promise<void> {
  await createSecrets(nextFolder(secretsDir));
  await addToken(secretsDir, agentToken);
}

/** Only the user can give the senders of spans a new token, so their old one stays valid beside it. */
export async function switchSecrets(secretsDir: string): Promise<void> {
  await addToken(secretsDir, spanToken);
  // The agents' old token goes last: until then, one of the two names whichever certificate is there.
  for (const name of [dashboardToken, publicCertificate, certificate, agentToken])
    await write(secretsDir, name, read(nextFolder(secretsDir), name));
}

export function endRotation(secretsDir: string): void {
  // Without its token first, so that what an interruption leaves is still a set that `createSecrets` completes.
  rmSync(join(nextFolder(secretsDir), agentToken), { force: true });
  rmSync(nextFolder(secretsDir), { recursive: true, force: true });
}
