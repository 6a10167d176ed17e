import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../../src/base/files.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { planInstall } from "../../../src/control/install/plan.js";
import { configOf, originOf, unitText } from "../../../src/control/install/unit.js";
import { scratch } from "../../support/cli.js";

const launch = { words: ["/root/.nvm/v22/bin/node", "/opt/swarmopt/dist/cli.js", "daemon"], variables: {} };
const usual = { launch, configPath: "/etc/swarmopt/config.yaml", dataDir: "/var/lib/swarmopt", moveTimeout: 300_000 };
const shipped = readFileSync(packageFile("systemd/swarmopt.service"), "utf8");
const newLines = (text) =>
  text.split("\n").filter((line) => !line.startsWith("#") && !shipped.split("\n").includes(line));

test("by default only the command differs from the shipped unit", () => {
  expect(newLines(unitText(usual))).toEqual(["ExecStart=/root/.nvm/v22/bin/node /opt/swarmopt/dist/cli.js daemon"]);
});

test("odd paths are quoted, and the sandbox and the stop make room for the settings", () => {
  const dataDir = '/var/tmp/my "100%" $data';
  const own = { words: [...launch.words, "--data-dir", dataDir], variables: { SWARMOPT_AGENT_PORT: "8000" } };
  expect(newLines(unitText({ ...usual, launch: own, dataDir, moveTimeout: 1_200_000 }))).toEqual([
    String.raw`ExecStart=/root/.nvm/v22/bin/node /opt/swarmopt/dist/cli.js daemon --data-dir "/var/tmp/my \"100%%\" $$data"`,
    "Environment=SWARMOPT_AGENT_PORT=8000",
    String.raw`Environment="STATE_DIRECTORY=/var/tmp/my \"100%%\" $data"`,
    "TimeoutStopSec=21min",
    String.raw`ReadWritePaths=/sys/fs/cgroup /proc/sys/net "/var/tmp/my \"100%%\" $data"`,
    "PrivateTmp=no",
  ]);
  expect(() => unitText({ ...usual, dataDir: "/data\nExecStartPre=/bin/false" })).toThrow("plainer path");
});

test("a unit that the user has changed is told from one that may be replaced", () => {
  const edit = (text) => text.replace("RestartSec=5", "RestartSec=9");
  const texts = [unitText(usual), shipped, edit(unitText(usual)), edit(shipped)];
  expect(texts.map(originOf)).toEqual(["installed", "copied", "edited", "edited"]);
  expect(texts.map(configOf)).toEqual([usual.configPath, undefined, undefined, undefined]);
});

test.each([
  ["no unit", undefined, ["unit", "start"]],
  ["a release's unit", { origin: "copied", text: shipped }, ["unit", "start"]],
  ["the user's own unit", { origin: "edited", text: "[Service]" }, ["start"]],
])("under systemd, with %s", (_, unit, kinds) => {
  const { folder } = scratch();
  const plan = planInstall({
    settings: { ...settingsSchema.parse({}), dataDir: folder, secretsDir: join(folder, "secrets") },
    configPath: join(folder, "config.yaml"),
    launch,
    localNodeId: "n1",
    nodes: [],
    image: "node:22-slim",
    daemon: { hasSystemd: true, unit, units: [], byHand: false },
    otherDaemons: [],
    ownAgents: [],
  });
  expect(plan.steps.map(({ kind }) => kind)).toEqual(["config", "secrets", ...kinds, "agents", "wait"]);
  expect(plan.notes.length).toBe(unit?.origin === "edited" ? 1 : 0);
});
