import { expect, test } from "vitest";
import { labelFaults } from "../../../src/cluster/label-faults.js";
import { groupsOf, NODE_LABELS, performanceWeight, priceOf, SERVICE_LABELS } from "../../../src/cluster/labels.js";
import { limitRequestOf } from "../../../src/cluster/limits.js";
import { withSettings } from "../../../src/config/overlay.js";
import { scratch, swarmopt } from "../../support/cli.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

const labelled = (key, value) => ({ labels: { [`swarmopt.${key}`]: value } });
const withWeb = (web, node = {}) => cluster({ nodes: [node, {}], services: { web: { on: [1], ...web } } });

test.each([
  ["price", "0,25", priceOf, 0.25],
  ["price", "0,125", priceOf, 0.125],
  ["price", "12,5", priceOf, 12.5],
  ["prefer", "perf", performanceWeight, 0.8],
  ["prefer", "'Cost'", performanceWeight, 0.2],
  ["cpu-weight", "1,000", (item) => limitRequestOf(item).fixed.cpuWeight, 1000],
  ["io.write-bps", "50MBps", (item) => limitRequestOf(item).fixed.writeBps, 50 * 1024 ** 2],
  ["memory-soft", "500m", (item) => limitRequestOf(item).fixed.memory, 500 * 1024 ** 2],
  ["apart", '["a", "B"]', (item) => groupsOf(item, "apart"), ["a", "b"]],
  ["apart", "none", (item) => groupsOf(item, "apart"), []],
])("%s=%s is understood", (key, value, read, expected) => {
  const item = labelled(key, value);
  expect(read(item)).toEqual(expected);
  expect(labelFaults(key === "price" ? withWeb({}, item) : withWeb(item))).toEqual([]);
});

test.each(SERVICE_LABELS.filter((key) => key !== "together" && key !== "apart"))(
  "a value of %s that means nothing is named, with its cure",
  (key) => {
    const [fault, ...others] = labelFaults(withWeb(labelled(key, "sometimes")));
    expect(fault).toMatch(new RegExp(`swarmopt.${key}.*sometimes.*swarmopt set web ${key}=VALUE`));
    expect(others).toEqual([]);
  },
);

test.each([...NODE_LABELS.map((key) => [key, "sometimes"]), ["price", "1,300"], ["price", "-1"], ["price", "$3"]])(
  "%s=%s on a node is named",
  (key, value) => {
    expect(labelFaults(withWeb({}, labelled(key, value)))).toEqual([
      expect.stringContaining(`swarmopt.${key}=${value} on n1 cannot be read`),
    ]);
  },
);

test.each([
  ["io.read-bps", "50Mb/s", /bits or bytes/],
  ["slo", "1M", /months and m milli or minutes/],
  ["cpu-weight", "1.000", /from 1 to 10000/],
])("the ambiguous %s=%s is not enforced, and is named", (key, value, pattern) => {
  const { fixed, slo, faults } = limitRequestOf(labelled(key, value));
  expect({ fixed, slo, faults }).toEqual({ fixed: {}, slo: undefined, faults: [expect.stringMatching(pattern)] });
});

test("a label that is readable but does nothing is named", () => {
  const snapshot = cluster({
    services: {
      web: { on: [1], labels: { "swarmopt.apart": "db", "swarmopt.price": "2" } },
      db: { on: [2], labels: { "Swarmopt.Move": "restart", "swarmopt.move": "never" } },
    },
  });
  expect(labelFaults(snapshot)).toEqual([
    expect.stringMatching(/swarmopt.price on web .* label of nodes/),
    expect.stringMatching(/swarmopt.move=never on db .* says restart/),
    expect.stringMatching(/swarmopt.apart=db on web .*`swarmopt set db apart=db`/),
  ]);
});

test("a config rule takes what a label takes, and refuses the rest", () => {
  const settings = settingsWith({
    services: [{ name: "web", prefer: "perf", limits: "no" }],
    nodes: [{ name: "n1", price: "0,25" }],
  });
  const { nodes, services } = withSettings(withWeb({}), settings);
  expect([priceOf(nodes[0]), performanceWeight(services[0])]).toEqual([0.25, 0.8]);
  expect(() => settingsWith({ services: [{ name: "web", "io.readBps": "50Mb/s" }] })).toThrow(/bits or bytes/);
});

test.each([[["plan"]], [["explain", "web"]]])("%s names the values that it cannot read", (command) => {
  const file = scratch().write("s.json", withWeb(labelled("prefer", "speed"), labelled("price", "cheap")));
  const { stdout } = swarmopt([...command, "--snapshot", file]);
  expect(stdout).toMatch(/prefer=speed on web .* expected performance, balanced or cost/);
  expect(stdout).toMatch(/price=cheap on n1 .* expected a number/);
});

test("the advice is a quoted swarmopt set, never a label that would restart the service", () => {
  const snapshot = cluster({ services: { "x; y": { on: [1], updateOrder: "stop-first" } } });
  const { stdout } = swarmopt(["explain", "x; y", "--snapshot", scratch().write("s.json", snapshot)]);
  expect(stdout).toContain("swarmopt set 'x; y' move=restart");
  expect(stdout).not.toContain("--label-add");
});

test.each([
  ["a service that is not inspected", { inspected: false }],
  ["a database", { image: "postgres" }],
])("nothing advises setting move for %s, whose check it would skip", (_, traits) => {
  const file = scratch().write("s.json", withWeb({ updateOrder: "stop-first", restartCondition: "none", ...traits }));
  const [plan, explain] = [["plan"], ["explain", "web"]].map(
    (words) => swarmopt([...words, "--snapshot", file]).stdout,
  );
  expect(plan).toMatch(/LEFT ALONE.*\nweb /);
  expect(explain).toContain("one replica, stop-first");
  expect(plan + explain).not.toContain("swarmopt set");
});
