import { spawnSync } from "node:child_process";
import { copyFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bundleAgent } from "../../../scripts/agent-bundle.mjs";
import { packageFile } from "../../../src/base/files.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { scratch } from "../../support/cli.js";

const MOST_CONFIG_BYTES = 500 * 1024;

test.each(["agent", "job"])("the %s's program fits in a Docker config", (name) => {
  expect(statSync(packageFile(`dist/${name}.cjs`)).size).toBeLessThan(MOST_CONFIG_BYTES);
});

test("no package in the agent has native code, so it runs on any architecture", async () => {
  const { inputs } = await bundleAgent();
  const packages = new Set(
    Object.keys(inputs).flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const isNative = (folder) =>
    readdirSync(packageFile(folder), { recursive: true }).some((name) => /(binding\.gyp|\.node)$/.test(name));

  expect([...packages].join()).toContain("docker-modem");
  expect(isNative("node_modules/better-sqlite3")).toBe(true);
  expect([...packages].filter(isNative)).toEqual([]);
});

test("alone in a folder, the agent loads whole and gets as far as asking for Docker", () => {
  const { folder } = scratch();
  copyFileSync(packageFile("dist/agent.cjs"), join(folder, "agent.cjs"));
  const argument = JSON.stringify({ agent: settingsSchema.parse({}).agent, logLevel: "info", revision: "r" });
  const env = { TMPDIR: folder, DOCKER_HOST: `unix://${folder}/docker.sock` };
  const { status, stderr } = spawnSync(process.execPath, ["agent.cjs", argument], {
    cwd: folder,
    env,
    encoding: "utf8",
  });

  expect(status).toBe(1);
  expect(JSON.parse(stderr)).toMatchObject({
    msg: "The agent cannot run",
    error: expect.stringContaining("Cannot reach Docker"),
  });
});
