import { readFileSync } from "node:fs";
import { packageFile } from "../../base/files.js";
import { shellWord } from "../../base/text.js";
import { DEFAULT_CONFIG } from "../../config/load.js";
import { createFile, createSecrets, loadServerSecrets, loadSpanSecrets } from "../../config/secrets.js";
import type { Run } from "../command.js";
import { printResult } from "../terminal.js";

export const run: Run = async ({ settings, configPath, format }) => {
  const { secretsDir, agent, spans } = settings;
  const config = createFile(configPath, readFileSync(packageFile("config/config.yaml"), "utf8"), "public");
  const secrets = await createSecrets(secretsDir);
  const { agentToken, spanToken, dashboardToken } = secrets;
  // Files that were already there may not belong together.
  loadServerSecrets(secretsDir, {});
  loadSpanSecrets(secretsDir, false, {});

  const files = [config, ...Object.values(secrets)];
  const flag = configPath === DEFAULT_CONFIG ? "" : ` --config ${shellWord(configPath)}`;
  const forAgents = flag === "" ? agentToken.path : `${configPath} and ${agentToken.path}`;
  printResult(format, { config, ...secrets, port: agent.port, spanPort: spans.port }, [
    ...files.map(({ path, created }) => `${created ? "Wrote" : "Kept "} ${path}`),
    "",
    `Next: swarmopt install${flag} sets up every node. To do that by hand instead:`,
    `  1. Open TCP port ${agent.port} on each manager to the swarm's nodes.`,
    `  2. Here, run: swarmopt daemon${flag}   Its dashboard is http://localhost:${settings.dashboard.port}/`,
    `     Sign in there with any name. The password is in ${dashboardToken.path}.`,
    `  3. Copy ${forAgents} to the same place on every other node, and there run: swarmopt agent${flag}`,
    `  4. For a daemon on another manager, copy all of ${secretsDir} there instead of running init again.`,
    `  5. For response times, have services send spans to port ${spans.port} with ${spanToken.path}: see swarmopt traces${flag}`,
  ]);
};
