import { describe, expect, test } from "vitest";
import { isOfTheService } from "../../../src/cluster/blocker.js";
import { judge } from "../../../src/cluster/gate.js";
import { moveMethod, pinsOf } from "../../../src/cluster/pins.js";
import { cluster, GIB, moveOf } from "../../support/snapshots.js";

/** The rules that refuse moving web.1 from n1 to n2. */
function refusals(web, { target = {}, source = {}, others = {} } = {}) {
  const snapshot = cluster({ nodes: [source, target, {}], services: { web: { on: [1, 1, 3], ...web }, ...others } });
  return judge(snapshot, [moveOf(snapshot, "web.1", 2)]).map((fault) => fault.code);
}

const volume = { type: "volume", source: "data", target: "/data" };
const bind = { type: "bind", source: "/srv/files", target: "/files" };
const label = (name, value) => ({ labels: { [`swarmopt.${name}`]: value } });

describe("pins", () => {
  test.each([
    ["a global service", { mode: "global" }],
    ["a job", { mode: "replicated-job" }],
    ["an opt-out", label("enable", "False")],
    ["an opt-out that cannot be read", label("enable", "nope")],
    ["move=never", label("move", "NEVER")],
    ["a misspelt move", label("move", "overlp")],
    ["a local volume", { mounts: [volume] }],
    ["a volume, though the service may move", { mounts: [volume], ...label("move", "restart") }],
    ["a read-only volume", { mounts: [{ ...volume, readOnly: true }] }],
    ["an anonymous volume", { mounts: [{ type: "volume", target: "/data" }] }],
    ["a writable bind", { mounts: [bind] }],
    ["an image that nobody inspected", { inspected: false }],
    ["a lone stop-first replica", { on: [1], updateOrder: "stop-first" }],
    ["a database", { image: "registry.example:5000/bitnami/postgresql-repmgr:16@sha256:ab" }],
    ["a cache, under --allow-restart", { image: "redis:alpine", restartAllowed: true }],
    ["an identity from the slot", { identity: ["{{.Task.Slot}}"] }],
    ["a restart that Swarm would not wait for", { stopGraceSeconds: 90, ...label("move", "restart") }],
    ["a host port", { hostPorts: [{ port: 80 }] }],
    ["the host's network", { hostNetwork: true }],
    ["a hold, whatever the label", { holds: [{ code: "updating", reason: "updating" }], ...label("move", "overlap") }],
  ])("%s stays", (_, web) =>
    expect(refusals(web).map((code) => isOfTheService({ code }) || /updating|slow-stop/.test(code))).toEqual([true]),
  );

  test.each([
    ["a plain service", {}],
    ["several stop-first replicas", { updateOrder: "stop-first" }],
    ["a shared volume", { mounts: [{ ...volume, shared: true }] }],
    ["an ignored mount", { mounts: [volume], ...label("ignore-mounts", "/tmp, /data/") }],
    ["a read-only bind", { mounts: [{ ...bind, readOnly: true }] }],
    ["the Docker socket", { mounts: [{ ...bind, source: "/var/run/docker.sock" }] }],
    ["a tmpfs", { mounts: [{ type: "tmpfs", target: "/tmp" }] }],
    ["a lone replica under --allow-restart", { on: [1], updateOrder: "stop-first", restartAllowed: true }],
    ["a cache whose owner allows it", { image: "redis", ...label("move", '"overlap"') }],
    ["a database's exporter", { image: "oliver006/redis_exporter" }],
  ])("%s moves", (_, web) => expect(refusals(web)).toEqual([]));

  test("no remedy would lose data", () => {
    const mounts = [volume, bind, { type: "volume", target: "/anonymous" }];
    const [service] = cluster({ services: { db: { on: [1], image: "postgres", mounts } } }).services;
    expect(
      pinsOf(service, 1)
        .map((pin) => pin.remedy)
        .join(),
    ).not.toMatch(/ignore-mounts|move=(?!with-data)|swarmopt\.move(?!-binds)|allow-restart/);
  });

  test("a lone stop-first replica overlaps only by its label", () => {
    const [service] = cluster({ services: { web: { on: [1], updateOrder: "stop-first" } } }).services;
    expect(moveMethod(service, 1)).toBe("restart");
    expect(moveMethod(service, 2)).toBe("overlap");
    expect(moveMethod({ ...service, ...label("move", "overlap") }, 1)).toBe("overlap");
  });
});

describe("rules", () => {
  const port = { hostPorts: [{ port: 80 }], ...label("move", "overlap") };
  const zone = (name) => ({ labels: { zone: name } });

  test.each([
    ["closed", {}, { target: { availability: "drain" } }],
    ["closed", {}, { target: label("enable", "false") }],
    ["closed", {}, { source: { state: "down" } }],
    ["constraint", { constraints: ["node.role == manager"] }],
    ["platform", { platforms: [{ architecture: "amd64" }] }, { target: { platform: { architecture: "aarch64" } } }],
    ["plugin", { plugins: [{ type: "Log", name: "loki" }] }, { target: { plugins: [{ type: "Log", name: "local" }] } }],
    ["path", { mounts: [{ ...bind, readOnly: true, availableOn: ["n1"] }] }],
    ["path", { mounts: [{ ...bind, shared: true, availableOn: ["n2"] }] }],
    ["max-replicas", { on: [1, 2, 3], maxReplicasPerNode: 1 }],
    ["host-port", port, { others: { proxy: { on: [2], ...port } } }],
    ["reservation", { reservations: { cpu: 2 } }, { others: { big: { on: [2], reservations: { cpu: 2.5 } } } }],
    ["steering", { on: [1, 2, 2, 3] }],
    ["apart", label("apart", "Heavy"), { others: { rival: { on: [2], ...label("apart", "x,heavy") } } }],
    ["overload", { memory: GIB }, { target: { outside: { memory: 2.7 * GIB } } }],
    ["hot", { cpu: 1 }, { target: { outside: { cpu: 2.5 } } }],
    ["bunching", { on: [1, 2, 3] }],
    ["zones", { on: [1, 3], preferences: ["node.labels.zone"] }, { source: zone("a") }],
  ])("%s refuses", (code, web, surroundings) => expect(refusals(web, surroundings)).toEqual([code]));

  test("amd64 runs on x86_64", () => {
    const target = { platform: { os: "linux", architecture: "x86_64" } };
    expect(refusals({ platforms: [{ os: "linux", architecture: "amd64" }] }, { target })).toEqual([]);
  });

  test("a swap is legal only in the order that keeps each turn safe", () => {
    const snapshot = cluster({
      services: { big: { on: [1], cpu: 2 }, small: { on: [2], cpu: 1 }, a: { on: [2], cpu: 1.3 } },
    });
    const [big, small] = [moveOf(snapshot, "big.1", 2), moveOf(snapshot, "small.1", 1)];
    expect(judge(snapshot, [small, big])).toEqual([]);
    expect(judge(snapshot, [big, small])).toMatchObject([{ code: "overload", move: 0 }]);
    expect(judge(snapshot, [small, big], 1)).toMatchObject([{ code: "budget" }]);
    expect(judge(snapshot, [small, { ...small, to: "n3" }])).toMatchObject([{ code: "twice", move: 1 }]);
  });
});
