import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PLAN_FLAGS, YES_FLAGS } from "../../../src/cli/flags.js";
import { switchesIn } from "../../../src/cli/switches.js";
import { EXAMPLE, expectOneLineFailure, scratch, swarmopt } from "../../support/cli.js";

const FLAGS = { "dry-run": { type: "boolean" }, ...YES_FLAGS, ...PLAN_FLAGS };
const read = (line) => Object.fromEntries(switchesIn(line.split(" "), FLAGS));

describe("a switch", () => {
  test.each(["", "=yes", "=1", "=True", "=ON", " true", " --dry-run", " --dry-run=1"])("--dry-run%s is on", (rest) => {
    expect(read(`apply --dry-run${rest}`)).toEqual({ "dry-run": true });
  });

  test.each(["--yes=no", "--yes=0", "--yes=False", "--yes false", "--no-yes", "-y=no"])("%s is off", (flag) => {
    expect(read(`apply ${flag}`)).toEqual({ yes: false });
  });

  test("leaves a plan's number alone", () => {
    expect(read("apply -y 1")).toEqual({ yes: true });
  });

  test.each([
    ["--dry-run=", /--dry-run cannot be "": expected true or false/],
    ["--dry-run=client", /cannot be "client"/],
    ["--dry-run --no-dry-run", /both on and off/],
    ["--yes=no -y", /both on and off/],
    ["--yes no", /"--yes no" is unclear/],
    ["--no-dry-run false", /unclear/],
    ["-- --dry-run", /--dry-run would be lost/],
    ["--no-allow-restart", /takes a value/],
  ])("%s is refused", (flags, message) => {
    expect(() => read(`apply ${flags}`)).toThrow(message);
  });
});

describe("the command", () => {
  const PLAN = ["plan", "--snapshot", EXAMPLE, "--planner", "aco", "--iterations", "1"];

  test.each([
    [["--detailed-exitcode=yes"], {}, 2],
    [[], { SWARMOPT_DETAILED_EXITCODE: "1" }, 2],
    [["--detailed-exitcode=no"], { SWARMOPT_DETAILED_EXITCODE: "1" }, 0],
  ])("obeys %j with %j", (flags, env, code) => {
    expect(swarmopt([...PLAN, ...flags], { env }).code).toBe(code);
  });

  test("that has no dry run does nothing while SWARMOPT_DRY_RUN is set", () => {
    const config = join(scratch().folder, "config.yaml");
    expectOneLineFailure(swarmopt(["init", "--config", config], { env: { SWARMOPT_DRY_RUN: "1" } }), /no dry run/);
    expect(existsSync(config)).toBe(false);
  });

  test.each([
    [["rebalance", "--dry-run=maybe"], {}, /--dry-run cannot be "maybe"/],
    [["rebalance", "--", "--dry-run"], {}, /would be lost/],
    [["rebalance"], { SWARMOPT_DRY_RUN: "maybe" }, /SWARMOPT_DRY_RUN cannot be "maybe"/],
    [["rebalance"], { SWARMOPT_DRY_RUM: "1" }, /Did you mean SWARMOPT_DRY_RUN\?/],
    [["rebalance"], { SWARMOPT_WINDOWS: "Sat" }, /Did you mean SWARMOPT_SAFETY_WINDOWS\?/],
  ])("refuses %j with %j before it reaches for Docker", (words, env, message) => {
    expectOneLineFailure(swarmopt(words, { env }), message);
  });
});
