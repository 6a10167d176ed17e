import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { packageFile } from "../../../src/base/files.js";
import { SETTING_KEYS } from "../../../src/config/keys.js";
import { loadSettings } from "../../../src/config/load.js";
import { withSettings } from "../../../src/config/overlay.js";
import { scratch } from "../../support/cli.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

function load(text, { environment = {}, overrides = [] } = {}) {
  const configPath = scratch().write("config.yaml", text);
  return loadSettings({ configPath, configRequired: true, environment, overrides });
}

const withoutFolders = ({ dataDir: _data, secretsDir: _secrets, plan, ...rest }) => ({
  ...rest,
  plan: { ...plan, modelDir: "" },
});

test("flags win over variables, and variables over the file", () => {
  const environment = { SWARMOPT_PLAN_MAX_MOVES: "2", SWARMOPT_PLAN_SEED: "2" };
  const overrides = [{ key: "plan.seed", value: "3", origin: "--seed" }];
  const { plan } = load("plan: { timeLimit: 1, maxMoves: 1, seed: 1 }", { environment, overrides });
  expect(plan).toMatchObject({ timeLimit: 1, maxMoves: 2, seed: 3 });
});

describe("a file as people save it", () => {
  const clean = "daemon:\n  mode: apply\nplan:\n  minGain: 0.05\n  polish: false\nload:\n  window: 90m\n";
  test.each([
    ["with a BOM and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    ["as UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le")],
    ["pasted from a page", clean.replaceAll("  ", "\u00a0\u00a0")],
    [
      "in other spellings",
      "Daemon:\n  Mode: APPLY\nplan:\n  min-gain: 5%\n  polish: no\nload:\n  window: 1 hour 30 min\n",
    ],
  ])("%s", (_, text) => expect(withoutFolders(load(text))).toEqual(withoutFolders(load(clean))));
});

test.each([
  ["plan:\n  maxMovs: 3", /line 2: unknown setting plan\.maxMovs\. Did you mean maxMoves\?/],
  ["mode: apply", /Did you mean daemon\.mode\?/],
  ["load:\n  window: 30", /line 2: load\.window: expected a duration with its unit/],
  ["daemon:\n  schedule: often", /expected a cron schedule/],
  ["plan:\n  goal: speed", /expected one of balance/],
  ["plan:\n  seed: 1\n  Seed: 2", /set twice/],
  ["plan: 3", /must hold "key: value" lines/],
  ["plan:\n\tseed: 1", /line 2, is not valid YAML/],
  ["services:\n  - move: never", /expected a name or a stack/],
  [`x: ${"[".repeat(50_000)}`, /over the limit/],
  ["#".repeat(2 ** 20 + 1), /over the limit/],
])("refuses bad config %#", (text, message) => expect(() => load(text)).toThrow(message));

test("the settings of data", () => {
  expect(load("").data).toEqual({ keep: "auto", windows: [] });
  expect(load("data: { rate: 200Mbit/s, keep: Never }").data).toMatchObject({ rate: 25e6, keep: "never" });
  expect(load("data: { rate: unlimited }").data.rate).toBeUndefined();
  expect(() => load("data: { rate: 200Mbps }")).toThrow(/bits or bytes/);
  expect(() => load("data: { rate: 25 }")).toThrow(/expected a rate/);
  const { data, safety } = load("data: { windows: [Sat,Sun 02:00-05:00] }\nsafety: { windows: [Sat,Sun 02:00-05:00] }");
  expect(data.windows).toEqual(safety.windows);
});

test("a bad variable is named", () => {
  expect(() => load("", { environment: { SWARMOPT_AGENT_PORT: "http" } })).toThrow(
    /^SWARMOPT_AGENT_PORT cannot be "http"/,
  );
});

test("folders are relative to the file", () => {
  const { folder, write } = scratch();
  const settings = loadSettings({ configPath: write("c.yaml", "dataDir: db"), environment: {}, overrides: [] });
  expect(settings).toMatchObject({ dataDir: join(folder, "db"), secretsDir: join(folder, "secrets") });
});

describe("the default config", () => {
  const text = readFileSync(packageFile("config/config.yaml"), "utf8");

  test("shows every setting", () => {
    expect(SETTING_KEYS.filter((key) => !new RegExp(`# ${key.split(".").at(-1)}:`).test(text))).toEqual([]);
  });

  test("shows the real defaults", () => {
    const uncommented = text.replace(
      /^( *)# (?!iterations|minGain|maxMovesPerHour|rate|notify|services|nodes)([a-z]\w*:( |$))/gm,
      "$1$2",
    );
    expect(uncommented).toMatch(/^ {2}maxMoves/m);
    expect(withoutFolders(load(uncommented))).toEqual(withoutFolders(settingsWith()));
  });
});

test("rules become labels, under the real ones", () => {
  const snapshot = cluster({
    services: {
      shop_web: { on: [1], labels: { "swarmopt.move": "never" } },
      shop_api: {
        on: [1],
        mounts: ["/mnt/nfs/a", "/mnt/nfs2", "/mnt/nfs/../x"].map((source) => ({ type: "bind", source })),
      },
      blog: { on: [1] },
    },
  });
  const { nodes, services } = withSettings(
    snapshot,
    settingsWith({
      optIn: true,
      sharedPaths: ["/mnt/nfs/"],
      services: [{ stack: "shop", enable: true, move: "overlap", ignoreMounts: ["/a", "/b"] }],
      nodes: [{ name: "N2", price: 3 }],
      plan: { allowRestart: "b*g" },
    }),
  );
  expect(services.map(({ labels }) => [labels["swarmopt.enable"], labels["swarmopt.move"]])).toEqual([
    ["true", "never"],
    ["true", "overlap"],
    ["false", undefined],
  ]);
  expect(services[1].labels["swarmopt.ignore-mounts"]).toBe("/a,/b");
  expect(services[1].mounts.map((mount) => mount.shared)).toEqual([true, false, false]);
  expect(services.map((service) => service.restartAllowed)).toEqual([undefined, undefined, true]);
  expect(nodes.map((node) => node.labels)).toEqual([{}, { "swarmopt.price": "3" }, {}]);
});
