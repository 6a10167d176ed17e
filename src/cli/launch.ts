import { existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { UserError } from "../base/errors.js";
import { packageFile } from "../base/files.js";
import { shellWord } from "../base/text.js";
import { SETTING_KEYS, variableName } from "../config/keys.js";
import { DEFAULT_CONFIG } from "../config/load.js";
import { variableFor } from "../config/variables.js";
import type { Launch } from "../control/install/unit.js";
import { findEndpoint } from "../docker/endpoint.js";
import type { Invocation } from "./command.js";

/** How to run swarmopt again with the Node, the settings and the engine of this run. */

const SCRIPT = packageFile("dist/cli.js");

function variables(): Record<string, string> {
  const secret = ["agent.token", "spans.token", "notify"].map((key) => variableFor(key, process.env)).find(Boolean);
  if (secret)
    throw new UserError(
      `${secret.origin} holds a secret, which a unit would show to every user. Put it in the config or in secretsDir, and unset it.`,
    );
  const given = SETTING_KEYS.filter((key) => key !== "dataDir").flatMap((key) => {
    const value = variableFor(key, process.env)?.value;
    return value === undefined ? [] : [[variableName(key), value] as const];
  });
  const endpoint = findEndpoint();
  const isUsual = endpoint.kind === "socket" && /^(\/var)?\/run\/docker\.sock$/.test(endpoint.path);
  const isPlain = endpoint.kind === "socket" || (endpoint.kind === "tcp" && !endpoint.tls);
  return Object.fromEntries([...given, ...(isPlain && !isUsual ? [["DOCKER_HOST", endpoint.address] as const] : [])]);
}

/** A `dataDir` that is in the config stays there, so that changing it takes effect. */
export function flagsOf({ configPath, settings, text }: Invocation): string[] {
  const isNamed = text("data-dir") !== undefined || variableFor("dataDir", process.env) !== undefined;
  return [
    ...(configPath === DEFAULT_CONFIG ? [] : ["--config", configPath]),
    ...(isNamed ? ["--data-dir", settings.dataDir] : []),
  ];
}

/** By full paths, since systemd knows no PATH of nvm's, and SQLite's binding fits only this Node. */
export function daemonLaunch(invocation: Invocation): Launch {
  return { words: [process.execPath, SCRIPT, "daemon", ...flagsOf(invocation)], variables: variables() };
}

/** A line for a shell, such as `swarmopt top --config FILE`. */
export function commandLine(command: string, invocation: Invocation): string {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "swarmopt"))
    .find((path) => existsSync(path));
  const program = onPath !== undefined && realpathSync(onPath) === SCRIPT ? ["swarmopt"] : [process.execPath, SCRIPT];
  const assignments = Object.entries(variables()).map(([name, value]) => `${name}=${shellWord(value)}`);
  return [...assignments, ...[...program, command, ...flagsOf(invocation)].map(shellWord)].join(" ");
}
