import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { judge } from "../../../src/cluster/gate.js";
import { readSnapshot } from "../../../src/cluster/snapshot-file.js";
import { EXAMPLE, expectOneLineFailure, scratch, swarmopt } from "../../support/cli.js";
import { cluster } from "../../support/snapshots.js";

const example = readFileSync(EXAMPLE, "utf8");
const dryRun = (content, ...flags) =>
  swarmopt(["plan", "--dry-run", "--snapshot", scratch().write("s.json", content), ...flags]);
const planOf = (content, ...flags) =>
  JSON.parse(dryRun(content, "--format", "json", "--iterations", "20", ...flags).stdout);

test("the example gets a legal plan that explains itself", () => {
  const plan = planOf(example);
  expect(judge(readSnapshot(EXAMPLE), plan.moves)).toEqual([]);
  expect(plan.after.imbalance).toBeLessThan(plan.before.imbalance / 3);
  const { code, stdout, stderr } = dryRun(example);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(/^\d moves: imbalance/);
  expect(stdout).toMatch(/node1 +█+░* +\d+% +█+░+ +\d+%/);
  expect(stdout).toMatch(/shop_db +runs postgres, .* +move it by hand/);
});

test("only a plan that is no dry run is stored", () => {
  const data = join(scratch().folder, "data");
  const run = (...flags) => swarmopt(["plan", "--snapshot", EXAMPLE, "--data-dir", data, ...flags]);
  expect(run("--dry-run", "--detailed-exitcode").code).toBe(2);
  expect(existsSync(data)).toBe(false);
  expect(run().stdout).toContain("Stored as plan 1.");
  expect(run("--max-moves", "0", "--detailed-exitcode")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("plan 2"),
  });
});

test("a plan for an idle swarm says that it may not be worth a restart", () => {
  const clumped = (cpu) => dryRun(cluster({ services: { web: { on: [1, 1, 1], cpu, mem: 2 ** 20 } } })).stdout;
  expect(clumped(0.1)).toMatch(/^\d moves?:[^]*not be worth a restart/);
  expect(clumped(1)).not.toContain("not be worth a restart");
});

describe("an empty plan says why", () => {
  test("balanced", () => {
    expect(planOf(cluster({ services: { web: { on: [1, 2, 3] } } })).verdict).toBe("balanced");
  });

  test("no data", () => {
    expect(planOf(cluster({ services: { web: { on: [1, 2, 3] } } }), "--goal", "traffic").verdict).toBe("no-data");
  });

  test("blocked, with the safe unlocks by gain", () => {
    const lone = (cpu, changes) => ({ on: [1], cpu, updateOrder: "stop-first", ...changes });
    const snapshot = cluster({
      services: { small: lone(0.3), big: lone(1.2), db: lone(1.5, { mounts: [{ source: "v" }] }) },
    });
    const plan = planOf(snapshot);
    expect(plan).toMatchObject({ verdict: "blocked", pinnedShare: 1 });
    expect(plan.unlocks.map((unlock) => unlock.command)).toEqual(
      ["big", "small"].map((name) =>
        expect.stringMatching(`^swarmopt plan --dry-run --snapshot \\S+s.json --allow-restart ${name}$`),
      ),
    );
    const unlocked = planOf(snapshot, "--allow-restart", "big");
    expect(unlocked.moves).toMatchObject([{ service: "big", method: "restart" }]);
    expect(unlocked.gain).toBeCloseTo(plan.unlocks[0].gain, 5);
  });

  test("a task that would make every node hot", () => {
    const { moves, skipped } = planOf(cluster({ services: { hog: { on: [1], cpu: 3.6 } } }));
    expect(moves).toEqual([]);
    expect(skipped).toMatchObject([{ service: "hog", reason: expect.stringContaining("every other node hot") }]);
  });
});

test("a misspelt label is pointed out", () => {
  const { warnings } = planOf(
    cluster({ services: { web: { on: [1, 2, 3], labels: { "swarmopt.enabled": "false" } } } }),
  );
  expect(warnings).toEqual(["The label swarmopt.enabled on web has no effect. Did you mean swarmopt.enable?"]);
});

test("so is a rule that matches nothing", () => {
  const config = scratch().write(
    "config.yaml",
    "services: [{ name: shop-db, move: never }, { stack: shop, move: never }]",
  );
  expect(planOf(example, "--config", config).warnings).toEqual(["The config's rule for shop-db matches no service."]);
});

test("so are apart services that share a node already", () => {
  const labels = { "swarmopt.apart": "g" };
  const { warnings } = planOf(cluster({ services: { a: { on: [1, 2], labels }, b: { on: [2, 3], labels } } }));
  expect(warnings).toEqual([expect.stringMatching(/^The apart group g shares n2 already/)]);
});

test("explain suggests no override for a database", () => {
  const { stdout } = swarmopt(["explain", "shop_db", "--snapshot", EXAMPLE]);
  expect(stdout).toContain("one replica, stop-first");
  expect(stdout).not.toMatch(/swarmopt\.move|allow-restart/);
});

test("names cannot drive the terminal or the shell", () => {
  const lone = { on: [1], cpu: 1, updateOrder: "stop-first" };
  const snapshot = cluster({ nodes: [{ hostname: "a\u001b[2J\u009b" }, {}], services: { "x; reboot": lone, y: lone } });
  const { stdout } = dryRun(snapshot);
  expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(stdout).toContain("--allow-restart 'x; reboot'");
});

test.each([
  ["with a BOM and CRLF", `\ufeff${example.replaceAll("\n", "\r\n")}`],
  ["as UTF-16", Buffer.from(`\ufeff${example}`, "utf16le")],
  ["gzipped", gzipSync(example)],
  ["in other spellings", example.replaceAll("8589934592", '"8 GiB"').replaceAll('"worker"', '"Worker"')],
])("a snapshot %s reads like a clean one", (_, content) => {
  expect(readSnapshot(scratch().write("s.json", content))).toEqual(readSnapshot(EXAMPLE));
});

test("a snapshot can be piped in", () => {
  expect(swarmopt(["plan", "--dry-run", "--snapshot", "-"], { input: example }).stdout).toMatch(/^\d moves/);
});

describe("one clear line, and exit 1", () => {
  test.each([
    ["", /is empty/],
    ['{"version": 1,\n nodes}', /not valid JSON at line 2/],
    ["[]", /expected object/],
    [example.replace('"version": 1', '"version": 2'), /version: expected 1/],
    [example.replace('"cpu": 4,', ""), /nodes\[0\]\.cpu is missing/],
    [example.replace('"cpu": 4,', '"cpu": 0,'), /nodes\[0\]\.cpu/],
    [example.replace('"node": "n1"', '"node": "n9"'), /no node has the id "n9"/],
    [example.replace('"id": "n2"', '"id": "n1"'), /"n1" occurs twice/],
  ])("bad snapshot %#", (content, message) => expectOneLineFailure(dryRun(content), message));

  test.each([
    [["plan"], /Docker/],
    [["daemon"], /Docker/],
    [["plan", "--snapshot", "missing.json"], /no such file/],
    [["plan", "--config", "missing.yaml"], /no such file/],
    [["plan", "--config", EXAMPLE], /unknown setting version/],
    [["plan", "--max-moves", "many"], /--max-moves cannot be "many"/],
    [["plan", "--format", "xml"], /format/],
    [["plan", "--dry-rn"], /Did you mean --dry-run\?/],
    [["plna"], /Did you mean plan\?/],
    [["move", "web"], /from, to/],
    [["apply", EXAMPLE], /The plan .* is malformed/],
  ])("%j", (args, message) => expectOneLineFailure(swarmopt(args), message));
});
