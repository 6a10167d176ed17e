import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { CLI } from "./lab.js";

export const EXAMPLE = fileURLToPath(new URL("../../examples/cluster.json", import.meta.url));

/** A folder that lasts for one test. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const write = (name, content) => {
    const path = join(folder, name);
    writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return path;
  };
  return { folder, write };
}

/** Runs the built command, cut off from this machine's own Docker, config and data. */
export function swarmopt(args, { env, input } = {}) {
  const { folder, write } = scratch();
  const isolation = {
    PATH: process.env.PATH,
    HOME: folder,
    DOCKER_HOST: `unix://${folder}/docker.sock`,
    SWARMOPT_CONFIG: write("config.yaml", ""),
    SWARMOPT_DATA_DIR: join(folder, "data"),
  };
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], {
    encoding: "utf8",
    env: { ...isolation, ...env },
    input,
  });
  return { code: status, stdout, stderr };
}

/** Exit 1, nothing on stdout, and one line on stderr that matches. */
export function expectOneLineFailure({ code, stdout, stderr }, pattern) {
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(/^swarmopt: [^\n]+\n$/);
  expect(stderr).not.toMatch(/unexpected: /);
  expect(stderr).toMatch(pattern);
}
