import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CLI, finished, waitFor } from "./lab.js";

/** `swarmopt demo` on a free port, with secrets of its own in `folder`. */
export async function startDemo(...flags) {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-demo-"));
  const env = { PATH: process.env.PATH, HOME: folder, SWARMOPT_CONFIG: join(folder, "config.yaml") };
  writeFileSync(env.SWARMOPT_CONFIG, "");
  await finished(spawn(process.execPath, [CLI, "init"], { env }));
  const child = spawn(process.execPath, [CLI, "demo", "--port", "0", ...flags], { env });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const url = await waitFor("the demo", () => /http:\S+/.exec(output)?.[0]);
  const stop = async () => {
    child.kill();
    await once(child, "exit");
    rmSync(folder, { recursive: true });
  };
  const httpCredentials = {
    username: "any",
    password: readFileSync(join(folder, "secrets/dashboard.token"), "utf8").trim(),
  };
  return { url, httpCredentials, folder, stop, output: () => output };
}
