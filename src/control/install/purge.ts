import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, UserError } from "../../base/errors.js";
import { nextFolder } from "../../config/rotation.js";
import { SECRET_FILES } from "../../config/secrets.js";

/** Deletes swarmopt's files by name, since a user may have named a folder that holds much else. */

type Places = { configPath: string; secretsDir: string; dataDir: string };

const DATA = /^(swarmopt\.db.*|limits-.*\.json|held-.*\.txt|health\.sock)$/;
const MODELS = /^(rl|alphar|heat)\.json$/;

function namedIn(folder: string, names: RegExp): string[] {
  return existsSync(folder) ? readdirSync(folder).flatMap((name) => (names.test(name) ? join(folder, name) : [])) : [];
}

export function ownFiles({ configPath, secretsDir, dataDir }: Places): string[] {
  const secrets = Object.values(SECRET_FILES).map((name) => join(secretsDir, name));
  return [
    ...namedIn(dataDir, DATA),
    ...namedIn(join(dataDir, "models"), MODELS),
    // The config is last, since it says where the others are.
    ...[nextFolder(secretsDir), ...secrets.reverse(), configPath].filter((path) => existsSync(path)),
  ];
}

/** Gives the folders that stay, since they hold other files. */
export function purge(places: Places): string[] {
  const { configPath, secretsDir, dataDir } = places;
  for (const path of ownFiles(places))
    try {
      rmSync(path, { recursive: true, force: true });
    } catch (error) {
      throw new UserError(`Cannot delete ${path}: ${messageOf(error)}. Delete it by hand.`);
    }
  const own = dirname(configPath).endsWith("/swarmopt") ? [dirname(configPath)] : [];
  for (const folder of [join(dataDir, "models"), dataDir, secretsDir, ...own])
    try {
      rmdirSync(folder);
    } catch {
      // It holds something else, or is gone.
    }
  return [...new Set([dataDir, secretsDir])].filter((folder) => namedIn(folder, /^/).length > 0);
}
