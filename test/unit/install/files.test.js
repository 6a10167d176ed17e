import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { SETTING_KEYS, variableName } from "../../../dist/config/keys.js";
import { settingsSchema } from "../../../dist/config/settings.js";

const read = (path) => readFileSync(join(import.meta.dirname, "../../..", path), "utf8");
const [stack, agents] = ["stack", "agents"].map((name) => parse(read(`deploy/${name}.yml`), { merge: true }));
const defaults = settingsSchema.parse({});

test("the agents' own stack file runs the very agent of the full one", () => {
  expect(agents.services).toEqual({ agent: stack.services.agent });
  expect(stack).toMatchObject({ configs: agents.configs, secrets: agents.secrets });
});

test("the stack sets only settings that exist, and publishes only the agents' port unless asked", () => {
  const { environment, ports } = stack.services.controller;
  expect(SETTING_KEYS.map(variableName)).toEqual(expect.arrayContaining(Object.keys(environment)));
  expect(ports.map(({ target }) => target)).toEqual([defaults.agent.port]);
  for (const name of ["spans", "dashboard"])
    expect(parse(read(`deploy/publish-${name}.yml`)).services).toEqual({
      controller: { ports: [{ target: defaults[name].port, published: defaults[name].port, mode: "host" }] },
    });
});

test("whatever moves replicas is given longer to stop than a move may take", () => {
  const units = ["swarmopt", "swarmopt-rebalance"].map((unit) => read(`systemd/${unit}.service`));
  const minutes = [
    ...units.map((unit) => /^TimeoutStopSec=(\d+)min$/m.exec(unit)[1]),
    /^(\d+)m$/.exec(stack.services.controller.stop_grace_period)[1],
  ];
  expect(Math.min(...minutes) * 60_000).toBeGreaterThan(defaults.move.timeout);
});
