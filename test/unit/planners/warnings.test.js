import { expect, test } from "vitest";
import { Placement } from "../../../src/cluster/placement.js";
import { warningsFor } from "../../../src/planners/explain/warnings.js";
import { cluster } from "../../support/snapshots.js";

const published = { on: [1, 2], publishesPorts: true };
const snapshot = cluster({
  services: { web: published, unmoved: published, worker: { on: [1, 2] }, lone: { ...published, on: [1] } },
});

const aboutConnections = (...moves) =>
  warningsFor(new Placement(snapshot), moves).filter((warning) => warning.startsWith("Connections"));

// The benchmark lab-ingress tries each of these settings against a control.
test("a move of a service with a published port names the settings that save keep-alive requests", () => {
  const [warning] = aboutConnections(...["web", "worker"].map((service) => ({ service, method: "overlap" })));
  expect(warning).toContain("keep open to web break");
  expect(warning).toMatch(/`Connection: close`, for a `stop_grace_period`/);
  expect(warning).toMatch(/no clean shutdown.*end connections at some age.*`stop_signal: SIGCONT`/);
});

test("they are not promised to a service that will be down", () => {
  expect(aboutConnections({ service: "lone", method: "restart" })).toEqual([]);
});
