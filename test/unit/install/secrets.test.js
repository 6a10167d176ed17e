import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { beginRotation, endRotation, isRotating, switchSecrets } from "../../../src/config/rotation.js";
import { createSecrets, loadServerSecrets, loadSpanSecrets } from "../../../src/config/secrets.js";
import { purge } from "../../../src/control/install/purge.js";
import { scratch } from "../../support/cli.js";

test("each step of a rotation can be repeated, and leaves secrets that belong together", async () => {
  const { folder } = scratch();
  await createSecrets(folder);
  const [old, spans] = [loadServerSecrets(folder, {}), loadSpanSecrets(folder, false, {}).tokens];
  const dashboard = readFileSync(join(folder, "dashboard.token"), "utf8");

  for (const _ of [1, 2]) await beginRotation(folder);
  const both = loadServerSecrets(folder, {});
  expect(both).toEqual({ pem: old.pem, agentTokens: [expect.anything(), ...old.agentTokens] });

  for (const _ of [1, 2]) await beginRotation(folder).then(() => switchSecrets(folder));
  expect(isRotating(folder)).toBe(true);
  endRotation(folder);
  expect(isRotating(folder)).toBe(false);
  expect(loadServerSecrets(folder, {}).agentTokens).toEqual([both.agentTokens[0]]);
  expect(loadSpanSecrets(folder, false, {}).tokens).toEqual([expect.any(String), ...spans]);
  expect(readFileSync(join(folder, "dashboard.token"), "utf8")).not.toBe(dashboard);
  expect(statSync(join(folder, "server.pem")).mode & 0o777).toBe(0o600);
});

test("a purge deletes swarmopt's files, and none of the user's beside them", async () => {
  const { folder, write } = scratch();
  const secretsDir = join(folder, "secrets");
  await createSecrets(secretsDir);
  mkdirSync(join(folder, "models"));
  const own = ["swarmopt.db", "swarmopt.db.backup", "limits-n1.json", "models/rl.json"];
  for (const name of [...own, "shop.db", "secrets/slack.url"]) write(name, "x");
  const configPath = write("config.yaml", "");

  expect(purge({ configPath, secretsDir, dataDir: folder })).toEqual([folder, secretsDir]);
  expect(new Set(readdirSync(folder, { recursive: true }))).toEqual(
    new Set(["secrets", "secrets/slack.url", "shop.db"]),
  );
  expect(existsSync(configPath)).toBe(false);
});
