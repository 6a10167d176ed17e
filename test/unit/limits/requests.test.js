import { expect, test } from "vitest";
import { formatCpuList, parseCpuList } from "../../../src/cluster/cpu-list.js";
import { limitRequestOf } from "../../../src/cluster/limits.js";
import { settingsSchema } from "../../../src/config/settings.js";
import { limitRows } from "../../../src/control/limits/overview.js";
import { NOTHING_ASKED, ordersFor, requestsOf } from "../../../src/control/limits/requests.js";
import { ordersSchema } from "../../../src/protocol/limits.js";
import { liveNode, liveService, MIB } from "../../support/limits.js";

const NO_RESETS = { services: {}, revision: 0 };
const SENDER = { manager: "n1", traced: false, lapseAfter: 1000 };

const request = (name, value) => limitRequestOf({ labels: { [`swarmopt.${name}`]: value } });
const requests = (services, { settings = {}, resets = NO_RESETS, nodes = [liveNode("n1")] } = {}) =>
  requestsOf({ services, nodes }, resets, settingsSchema.parse(settings));
const ordered = (found, targets) => ordersSchema.parse(ordersFor("n1", found, SENDER, targets)).services;

test.each(["5MB", "5 MB/s", "5m", "5MiB/S", '"5mb"', "5242880"])("%s is a rate", (value) => {
  expect(request("IO.Write-BPS", value)).toMatchObject({ fixed: { writeBps: 5 * MIB }, faults: [] });
});

test.each([
  ["io.write-bps", "5"],
  ["io.read-bps", "-5MB"],
  ["io.read-bps", "999999999TB"],
  ["cpuset", "3-1"],
  ["cpuset", "0-99999999999"],
  ["cpuset", "0;reboot"],
  ["cpu-weight", "10001"],
  ["memory-soft", "lots"],
  ["limits", "yes"],
  ["slo", "200"],
])("%s=%s is reported, and asks for nothing", (name, value) => {
  expect(request(name, value)).toEqual({
    fixed: {},
    auto: false,
    faults: [expect.stringContaining(`${name}=${value}`)],
  });
});

test("a cpuset is spelled as the kernel spells it", () => {
  expect(formatCpuList(parseCpuList("8, 3,0-2,2"))).toBe("0-3,8");
});

test("a label wins over a rule, and can turn it off", () => {
  const settings = { services: [{ name: "*", cpuset: [0, 1], "io.writeBps": "1MB", limits: "auto" }] };
  const found = requests(
    [liveService("web", { cpuset: "2", "io.write-bps": "none", limits: "off" }), liveService("db")],
    { settings },
  );
  expect(found.requests.map(({ auto }) => auto)).toEqual([true, false]);
  expect(ordered(found)).toEqual([
    { service: "db", fixed: { cpuset: "0-1", writeBps: MIB } },
    { service: "web", fixed: { cpuset: "2" } },
  ]);
});

test("a bad value in a rule is refused with the config", () => {
  expect(settingsSchema.safeParse({ services: [{ name: "*", cpuset: "all" }] }).error.message).toContain("0-3,8");
});

test("no soft limit exceeds the spec's, and a target goes with the fixed limits", () => {
  const services = [liveService("a", { "memory-soft": "1g" }, { limits: { cpu: 0, memory: 64 * MIB } })];
  expect(ordered(requests(services), new Map([["a", 0.2]]))).toEqual([
    { service: "a", fixed: { memory: 64 * MIB }, target: 0.2 },
  ]);
});

test("with targets, agents learn who must be left alone and what is reserved", () => {
  const services = [
    liveService("db", { limits: "auto" }),
    liveService("out", { enable: "false" }),
    liveService("copier", { job: "copy" }),
    liveService("reset"),
    liveService("big", {}, { reservations: { cpu: 2, memory: 0 } }),
  ];
  const resets = { services: { "id-reset": NOTHING_ASKED }, revision: 1 };
  const orders = (more) => ordersFor("n1", requests(services, { resets, ...more }), SENDER, new Map([["db", 0.1]]));
  expect(orders().neighbours).toEqual([
    ...["out", "copier", "reset"].map((service) => ({ service, exempt: true })),
    { service: "big", reserved: 2 },
  ]);
  expect(orders({ nodes: [liveNode("n1", { "swarmopt.enable": "false" })] }).services).toEqual([]);
});

test("services and nodes that opted out get no limits", () => {
  expect(ordered(requests([liveService("web", { cpuset: "0", enable: "false" })]))).toEqual([]);
  const nodes = [liveNode("n1", { "swarmopt.enable": "false" })];
  expect(ordered(requests([liveService("web", { cpuset: "0" })], { nodes }))).toEqual([]);
});

test("a reset holds until the service asks for something else", () => {
  const web = liveService("web", { cpuset: "0" });
  const resets = { services: { [web.id]: requests([web]).requests[0].digest }, revision: 9 };
  expect(ordered(requests([web], { resets }))).toEqual([]);
  expect(ordered(requests([liveService("web", { cpuset: "1" })], { resets }))).toHaveLength(1);
});

test.each([
  ["in force", { reportedAt: 100, wanted: "0", inForce: true }],
  ["failed", { reportedAt: 100, wanted: "0", inForce: false }],
  ["pending", { reportedAt: 100, wanted: "1", inForce: true }],
  ["unknown", { reportedAt: 0, wanted: "0", inForce: true }],
])("a limit is shown as %s", (expected, { reportedAt, ...status }) => {
  const services = [liveService("web", { cpuset: "0" })];
  const task = { id: "t1", serviceId: services[0].id, nodeId: "n1", state: "running", desiredState: "running" };
  const state = { localNodeId: "n1", nodes: [liveNode("n1")], services, tasks: [task] };
  const limits = { manager: "n1", statuses: [{ taskId: "t1", kind: "cpuset", origin: "fixed", ...status }] };
  const nodes = new Map([["n1", { limits, reportedAt }]]);
  expect(limitRows({ state, requests: requests(services), nodes, staleAfter: 50, now: 100 })).toMatchObject([
    { task: "t1", wanted: "0", state: expected },
  ]);
});
