import { describe, expect, test } from "vitest";
import { GOALS } from "../../../src/cluster/scores.js";
import { PLANNER_NAMES } from "../../../src/config/sections/plan.js";
import { scratch, swarmopt } from "../../support/cli.js";
import { cluster } from "../../support/snapshots.js";

const lone = { on: [1], cpu: 1, updateOrder: "stop-first" };
const on = (snapshot, ...args) => swarmopt([...args, "--snapshot", scratch().write("s.json", snapshot)]).stdout;
const plan = (snapshot, ...flags) => on(snapshot, "plan", "--dry-run", "--iterations", "20", ...flags);

test.each([
  ["--goal", GOALS],
  ["--planner", ["auto", ...PLANNER_NAMES]],
])("the shell completes %s", (flag, values) => {
  const { stdout } = swarmopt(["--get-yargs-completions", "swarmopt", "plan", flag, ""]);
  expect(new Set(stdout.trim().split("\n"))).toEqual(new Set(values));
});

describe("plan", () => {
  test("gives an unlock that, pasted, plans for the same file, goal and restarts", () => {
    const snapshot = cluster({ services: { a: lone, b: lone, c: lone } });
    const { unlocks } = JSON.parse(
      plan(snapshot, "--goal", "balance=2,pack=0.1", "--allow-restart", "a", "--format=json"),
    );
    const again = JSON.parse(swarmopt([...unlocks[0].command.split(" ").slice(1), "--format=json"]).stdout);
    expect(again).toMatchObject({ goal: "balance=2,pack=0.1", allowRestart: ["a", unlocks[0].service] });
    expect(again.moves).toHaveLength(2);
    expect(again.id).toBeUndefined();
  });

  test("gives services that one thing holds one row", () => {
    const held = { on: [1], mounts: [{ type: "bind", source: "/srv/config" }] };
    const text = plan(cluster({ services: { a: held, b: held } }));
    expect(text).toMatch(/^a, b +writable bind mount \/srv\/config +mount it :ro/m);
  });

  test("offers no restart to a service with nowhere to go", () => {
    const text = plan(cluster({ services: { tied: { ...lone, constraints: ["node.id == n1"] } } }));
    expect(text).toMatch(/tied +no open node but n1 meets node.id == n1, and more +let another node meet/);
    expect(text).not.toContain("--allow-restart");
  });

  test("says whether being blocked leaves a node hot", () => {
    const withCpu = (cpu) => plan(cluster({ services: { db: { ...lone, cpu, image: "postgres" } } }));
    expect(withCpu(2)).toMatch(/^Blocked.* No node is hot\./);
    expect(withCpu(3.8)).toMatch(/^Blocked.*95%\)\.\n/);
  });
});

describe("explain", () => {
  test("names a together group's other services, and their nodes", () => {
    const labels = { "swarmopt.together": "g" };
    const snapshot = cluster({ services: { a: { on: [1], labels }, b: { on: [2, 3], labels } } });
    expect(on(snapshot, "explain", "a")).toContain("together group g: b, on n2, n3.");
  });

  test("says when a host port and a constraint leave no node", () => {
    const proxy = { on: [1, 2], constraints: ["node.id != n3"], hostPorts: [{ port: 80, protocol: "tcp" }] };
    expect(on(cluster({ services: { proxy } }), "explain", "proxy")).toContain(
      "nowhere to go: no open node but n1, n2",
    );
  });

  test("offers to trust a plugin's volume, but not a database's", () => {
    const kept = { ...lone, mounts: [{ source: "data", driver: "pxd" }] };
    const snapshot = cluster({ services: { wiki: kept, store: { ...kept, image: "mysql" } } });
    expect(on(snapshot, "explain", "wiki")).toMatch(
      /if pxd gives every node the same data: swarmopt set wiki ignore-mounts=data/,
    );
    expect(on(snapshot, "explain", "wiki")).toContain("after that, swarmopt set wiki move=restart");
    expect(on(snapshot, "explain", "store")).not.toMatch(/ignore-mounts|move=restart/);
  });
});

test("explain shows the data that an opt-out would hide", () => {
  const store = {
    on: [1],
    labels: { "swarmopt.move": "never" },
    mounts: [{ type: "volume", source: "files", target: "/f" }],
  };
  const { stdout } = swarmopt([
    "explain",
    "store",
    "--snapshot",
    scratch().write("s.json", cluster({ services: { store } })),
  ]);
  expect(stdout).toMatch(/swarmopt.move=never.*\nlocal volume files/);
  expect(stdout).toMatch(/n1 +1 +yes +it is there already/);
});
