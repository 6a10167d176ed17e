import { expect, test } from "vitest";
import { HOUR } from "../../../src/base/units.js";
import { Placement } from "../../../src/cluster/placement.js";
import { outrunsItsProxy, pollingProxyOf } from "../../../src/cluster/polling-proxy.js";
import { warningsFor } from "../../../src/planners/explain/warnings.js";
import { withPolicyBlockers } from "../../../src/policy/policy.js";
import { cluster, settingsWith } from "../../support/snapshots.js";

const ROUTE = { "traefik.http.routers.web.rule": "Host(`example.com`)" };

test.each([
  ["a route", ROUTE, "Traefik"],
  ["labels in another case", { "Traefik.Enable": "True" }, "Traefik"],
  ["a route that is switched off", { ...ROUTE, "traefik.enable": "false" }, undefined],
  ["a route through the virtual IP", { ...ROUTE, "traefik.swarm.lbSwarm": "true" }, undefined],
  ["other labels", { "com.example.traefik": "true" }, undefined],
])("the proxy of a service with %s", (_, labels, proxy) => {
  expect(pollingProxyOf(labels)).toBe(proxy);
});

test.each([
  [{}, true],
  [{ stopGraceSeconds: 30 }, true],
  [{ stopSignal: "SIGCONT", stopGraceSeconds: 10 }, true],
  [{ stopSignal: "SIGCONT", stopGraceSeconds: 20 }, false],
  [{ polledBy: undefined }, false],
])("a task with %o is gone before its proxy knows: %s", (service, isGone) => {
  expect(outrunsItsProxy({ polledBy: "Traefik", ...service })).toBe(isGone);
});

const routed = { on: [1, 2], polledBy: "Traefik" };
const snapshot = cluster({
  services: {
    plain: routed,
    lingering: { ...routed, stopSignal: "SIGCONT", stopGraceSeconds: 20 },
    allowed: { ...routed, labels: { "swarmopt.move": "overlap" } },
  },
});

test("unattended runs hold a service that would lose requests, unless its owner said how to move it", () => {
  const past = { moves: [], deployedAt: new Map() };
  const { services } = withPolicyBlockers(snapshot, past, settingsWith().policy, HOUR);
  expect(services.filter(({ holds }) => holds.length > 0)).toMatchObject([
    { name: "plain", holds: [{ remedy: expect.stringContaining("stop_signal: SIGCONT") }] },
  ]);
});

test("a plan names the setting that saves those requests", () => {
  const moves = ["plain", "lingering"].map((service) => ({ service, method: "overlap" }));
  expect(warningsFor(new Placement(snapshot), moves)).toContainEqual(
    expect.stringMatching(/^Requests to plain will fail until Traefik.*stop_signal: SIGCONT/),
  );
});
