import { accessSync, constants, existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { UserError } from "../base/errors.js";
import { issueText } from "../base/validate.js";
import { readConfigFile, type Tree } from "./config-file.js";
import { SETTING_KEYS } from "./keys.js";
import { userPath } from "./paths.js";
import { withoutAddresses } from "./sections/notify.js";
import { type Settings, settingsSchema } from "./settings.js";
import { variableFor } from "./variables.js";

export const DEFAULT_CONFIG = "/etc/swarmopt/config.yaml";
const SYSTEM_DATA_DIR = "/var/lib/swarmopt";

/** A setting from outside the file. `origin` is the flag or variable that gave it. */
export type Override = { key: string; value: unknown; origin: string };

export type SettingSources = {
  configPath: string;
  /** Whether the file has to exist, as when the user named it. */
  configRequired: boolean;
  environment: NodeJS.ProcessEnv;
  /** Later ones win, and all win over the environment. */
  overrides: Override[];
};

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK | constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function defaultDataDir(environment: NodeJS.ProcessEnv): string {
  if (isWritable(existsSync(SYSTEM_DATA_DIR) ? SYSTEM_DATA_DIR : dirname(SYSTEM_DATA_DIR))) return SYSTEM_DATA_DIR;
  return join(environment.XDG_STATE_HOME || join(homedir(), ".local", "state"), "swarmopt");
}

function fromEnvironment(environment: NodeJS.ProcessEnv): Override[] {
  return SETTING_KEYS.flatMap((key) => {
    const variable = variableFor(key, environment);
    return variable ? [{ key, ...variable }] : [];
  });
}

function set(tree: Tree, [key, ...rest]: string[], value: unknown): void {
  if (rest.length === 0) tree[key!] = value;
  else set((tree[key!] ??= {}) as Tree, rest, value);
}

function settingsFrom({ configPath, configRequired, environment, overrides }: SettingSources): Settings {
  const file = configRequired || existsSync(configPath) ? readConfigFile(configPath) : undefined;
  const values = file?.values ?? {};
  const applied = [...fromEnvironment(environment), ...overrides];
  for (const { key, value } of applied) set(values, key.split("."), value);

  const result = settingsSchema.safeParse(values);
  if (!result.success) {
    const issue = result.error.issues[0]!;
    const culprit = applied.findLast(({ key }) => `${issue.path.join(".")}.`.startsWith(`${key}.`));
    if (culprit?.key === "notify") throw new UserError(`In ${culprit.origin}: ${issueText(issue)}. Correct it.`);
    if (culprit)
      throw new UserError(
        `${culprit.origin} cannot be "${String(culprit.value)}": ${issueText({ ...issue, path: [] })}.`,
      );
    throw new UserError(`In ${file?.locate(issue.path) ?? configPath}: ${issueText(issue)}. Correct it.`);
  }
  const { dataDir = defaultDataDir(environment), secretsDir = join(dirname(configPath), "secrets") } = result.data;
  const plan = { ...result.data.plan, modelDir: join(userPath(dataDir), "models") };
  return { ...result.data, plan, dataDir: userPath(dataDir), secretsDir: userPath(secretsDir) };
}

/** Flags, then SWARMOPT_* variables, then the file, then defaults. */
export function loadSettings(sources: SettingSources): Settings {
  try {
    return settingsFrom(sources);
  } catch (error) {
    throw error instanceof UserError ? new UserError(withoutAddresses(error.message)) : error;
  }
}
