import { silentLog } from "../../dist/base/log.js";
import { loadServerSecrets } from "../../dist/config/secrets.js";
import { startAgentServer } from "../../dist/server/agent-server.js";

// Usage: report-sink.js SECRETS_DIR [PATH...]. Prints each report that agents send, and asks them about the paths.
const [secretsDir, ...paths] = process.argv.slice(2);

await startAgentServer({
  secrets: loadServerSecrets(secretsDir),
  host: "0.0.0.0",
  port: 7947,
  log: silentLog,
  onReport(report) {
    console.log(JSON.stringify(report));
    return { version: 1, paths };
  },
});
