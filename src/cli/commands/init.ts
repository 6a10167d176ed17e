import { readFileSync } from "node:fs";
import { packageFile } from "../../base/files.js";
import { shellWord } from "../../base/text.js";
import { DEFAULT_CONFIG } from "../../config/load.js";
import { createFile, createSecrets, loadServerSecrets } from "../../config/secrets.js";
import type { Run } from "../command.js";
import { printResult } from "../terminal.js";

export const run: Run = async ({ settings, configPath, format }) => {
  const { secretsDir, agent } = settings;
  const config = createFile(configPath, readFileSync(packageFile("config/config.yaml"), "utf8"), "public");
  const { certificate, agentToken } = await createSecrets(secretsDir);
  // Files that were already there may not belong together.
  loadServerSecrets(secretsDir, {});

  const files = [config, certificate, agentToken];
  const flag = configPath === DEFAULT_CONFIG ? "" : ` --config ${shellWord(configPath)}`;
  printResult(format, { config, certificate, agentToken, port: agent.port }, [
    ...files.map(({ path, created }) => `${created ? "Wrote" : "Kept "} ${path}`),
    "",
    "Next:",
    `  1. Open TCP port ${agent.port} on each manager to the swarm's nodes.`,
    `  2. Here, run: swarmopt daemon${flag}`,
    `  3. Copy ${agentToken.path} to the same place on every other node, and there run: swarmopt agent${flag}`,
    `  4. For a daemon on another manager, copy all of ${secretsDir} there instead of running init again.`,
  ]);
};
