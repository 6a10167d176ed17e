import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadSettings } from "../../../src/config/load.js";
import { isWithin } from "../../../src/config/time-windows.js";
import { scratch } from "../../support/cli.js";

function load(text, environment = {}) {
  const configPath = scratch().write("config.yaml", text);
  return loadSettings({ configPath, configRequired: true, environment, overrides: [] });
}

const times = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("");

describe("maintenance windows", () => {
  /** The hours that are open, counted from Friday 00:00 to Monday 24:00. */
  const open = ({ safety }) =>
    [...Array(96).keys()].filter((hour) => safety.windows.some((each) => isWithin(each, new Date(2027, 0, 1, hour))));
  const openWith = (written) => open(load(`safety:\n  windows: ${written}`));

  test.each([
    "Sat,Sun 02:00-05:00",
    "Sat, Sun 02:00-05:00",
    "Sat-Sun, 02:00-05:00",
    "[Sat,Sun 02:00-05:00]",
    '["Sat,Sun 02:00-05:00"]',
    "\n    - Sat,Sun 02:00-05:00",
    "Sat 02:00-05:00, Sun 02:00-05:00",
  ])("%j is both nights, and no more", (written) => expect(openWith(written)).toEqual([26, 27, 28, 50, 51, 52]));

  test("so is the variable", () => {
    expect(open(load("", { SWARMOPT_SAFETY_WINDOWS: "Sat,Sun 02:00-03:00" }))).toEqual([26, 50]);
  });

  test("further hours belong to the days before them", () => {
    expect(openWith("Sat 02:00-03:00,14:00-15:00")).toEqual([26, 38]);
  });

  test.each(['["Sat", "Sun 02:00-03:00"]', "Sat; Sun 02:00-03:00", "Sun 02:00-03:00, Sat"])(
    "%s is all of Saturday too",
    (written) => expect(openWith(written)).toEqual([...Array.from({ length: 24 }, (_, hour) => 24 + hour), 50]),
  );

  test.each([
    ["Sat-Sun, Mon-Fri 22:00-06:00", /line 2: .*unclear whether 22:00-06:00 holds on Sat-Sun too/],
    ['[""]', /expected windows such as/],
    ["02:00-05:00 Sat,Sun", /expected windows such as/],
  ])("%s is refused", (written, message) => expect(() => openWith(written)).toThrow(message));
});

test("a tilde is the home folder", () => {
  expect(load("dataDir: ~/swarmopt").dataDir).toBe(join(homedir(), "swarmopt"));
});

test("a variable may leave out its underscores", () => {
  expect(load("", { SWARMOPT_OPTIN: "yes" }).optIn).toBe(true);
});

test.each([
  ["no-break spaces", "plan:\u00a0\n\u00a0\u00a0seed:\u00a07\u00a0# lucky\n"],
  ["a closing ---", "---\nplan:\n  seed: 7\n---\n# the end\n"],
  ["a closing ...", "plan:\n  seed: 7\n...\n"],
  ["a comment in Windows-1252", Buffer.from("# caf\xe9\nplan:\n  seed: 7\n", "latin1")],
  ["an anchor", "x-usual: &usual\n  seed: 7\nplan:\n  <<: *usual\n  maxMoves:\n"],
])("a file with %s is read", (_, text) => expect(load(text).plan.seed).toBe(7));

test.each(["2048", "007", "1.10", "1e3", "true"])("the name %s stays as it was written", (name) => {
  expect(load(`services:\n  - name: ${name}`).services).toEqual([{ name }]);
});

test("a rule's limits may be words and lists", () => {
  const { services } = load("services:\n  - { name: db, limits: no, cpuset: [0, 1], io.readBps: 50MBps }");
  expect(services).toEqual([{ name: "db", limits: "no", cpuset: "0,1", "io.readBps": "50MBps" }]);
});

test.each([
  ["services:\n  - name: *_db", /line 2, .* needs quotes: "\*_db"/],
  ["daemon:\n  schedule: */5 * * * *", /line 2, .* needs quotes: "\*\/5 \* \* \* \*"/],
  ["```yaml\noptIn: true\n```", /line 1, .*belongs to Markdown/],
  ["limits: no", /line 1: limits must hold "key: value" lines\. Its keys are mode, /],
  ["services:\n  - name: “shop_db”", /line 2, .*curly quotes/],
  [Buffer.from("services:\n  - name: caf\xe9", "latin1"), /line 2, .*Save the file as UTF-8/],
  ["optIn: true\n---\noptIn: false", /line 2, .*second document/],
  ["plan:\n  seed: 1\nplan:\n  seed: 2", /line 3, .*plan is set twice/],
  ["load:\n  window: 1M", /line 2: load\.window: 1M is unclear/],
  ["plan:\n  minGain: 0,05", /line 2: .*the comma in 0,05 is unclear/],
  ["services:\n  - { name: db, io.readBps: 50Mb/s }", /could be bits or bytes/],
  ["dataDir: $HOME/db", /holds \$HOME, which is not expanded/],
])("%j is refused with its cause", (text, message) => expect(() => load(text)).toThrow(message));

describe("limits", () => {
  test.each([
    ["keys", times(30_000, (index) => `x-${index}: 1\n`), /limit of 50,000 keys and values/],
    ["empty entries", "-\n".repeat(60_000), /limit of 50,000 keys and values/],
    ["aliases", `x-a: &a 1\nx-b: [${"*a,".repeat(1001)}]`, /limit of 1,000 aliases/],
    ["aliases of aliases", `x-0: &0 [1]\n${times(30, (n) => `x-${n + 1}: &${n + 1} [*${n}, *${n}]\n`)}`, /alias count/],
    ["levels", `x-a: ${"[".repeat(33)}`, /limit of 32 levels/],
    ["levels for the stack", `${"- ".repeat(20_000)}a`, /nested over 32 deep/],
    ["levels without brackets", `x-a:\n${"- ".repeat(33)}a`, /nested over 32 deep/],
  ])("too many %s are refused", (_, text, message) => expect(() => load(text)).toThrow(message));

  test("two thousand rules are read", () => {
    const rules = times(2000, (index) => `  - name: s${index}\n    move: never\n    cpuset: 0-3\n`);
    expect(load(`services:\n${rules}`).services).toHaveLength(2000);
  });
});
