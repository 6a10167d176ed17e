import { describe, expect, test } from "vitest";
import { MINUTE } from "../../../src/base/units.js";
import { qualityOf, tasksWithLoad } from "../../../src/control/observing/loads.js";
import { realMounts } from "../../../src/control/observing/mounts.js";
import { seriesKey } from "../../../src/store/samples.js";
import { settingsWith } from "../../support/snapshots.js";

const { load } = settingsWith();
const NOW = 1e9;
const measured = (cpu, changes) => ({ cpu, memory: cpu * 100, samples: 60, seconds: 600, lastAt: NOW, ...changes });

test.each([
  ["measured", measured(1)],
  ["thin", measured(1, { seconds: 200 })],
  ["thin", measured(1, { samples: 1 })],
  ["stale", measured(1, { lastAt: NOW - 4 * MINUTE })],
  ["estimated", undefined],
])("data is %s", (quality, history) => expect(qualityOf(history, load, NOW)).toBe(quality));

test("an unmeasured task is estimated from siblings, then reservations, then the median task", () => {
  const none = { cpu: 0, memory: 0 };
  const service = (name, changes) => ({ name, reservations: none, limits: none, ...changes });
  const web = service("web", { reservations: { cpu: 9, memory: 9 } });
  const services = [
    web,
    web,
    web,
    service("api", { reservations: { cpu: 0.5, memory: 0 } }),
    service("job", { limits: { cpu: 0.2 } }),
  ];
  const placed = services.map((owner, index) => ({ id: `t${index}`, service: owner, slot: index + 1, nodeId: "n1" }));
  const tasks = new Map([1, 2].map((slot) => [seriesKey("web", slot, ""), measured(slot)]));
  expect(tasksWithLoad(placed, { tasks }, load, NOW).map(({ cpu, memory, data }) => [cpu, memory, data])).toEqual([
    [1, 100, "measured"],
    [2, 200, "measured"],
    [1.5, 150, "estimated"],
    [0.5, 100, "estimated"],
    [0.2, 100, "estimated"],
  ]);
});

describe("mounts", () => {
  const real = (mount, { seen = [], identities = {} }) => {
    const paths = Object.entries(identities).map(([node, identity]) => [
      node,
      new Map([["/mnt/x", { exists: true, identity }]]),
    ]);
    const evidence = {
      sightings: [{ nodeId: "n1", mounts: seen }],
      hosts: ["n1"],
      paths: new Map(paths),
      sharedPaths: ["/mnt"],
    };
    return realMounts({ mounts: mount ? [mount] : [] }, evidence);
  };
  const bind = { type: "bind", source: "/mnt/x", target: "/x", readOnly: false, shared: false };
  const volume = { type: "volume", source: "v", target: "/v", shared: false };

  test("a shared path counts only where it is the same storage", () => {
    expect(real(bind, { identities: { n1: "nfs", n2: "nfs", n3: "ext4 7" } })[0].availableOn).toEqual(["n1", "n2"]);
    expect(real(bind, { identities: { n2: "nfs" } })[0].availableOn).toEqual([]);
  });

  test("a read-only bind needs only to exist", () => {
    expect(real({ ...bind, readOnly: true }, { identities: { n3: "ext4 7" } })[0].availableOn).toEqual(["n1", "n3"]);
  });

  test("the real volume overrules the spec", () => {
    expect(real({ ...volume, shared: true }, { seen: [volume] })[0].shared).toBe(false);
    expect(real(volume, { seen: [{ ...volume, shared: true }] })[0]).toMatchObject({
      shared: true,
      availableOn: ["n1"],
    });
  });

  test("an anonymous volume is added", () => {
    expect(real(undefined, { seen: [{ type: "volume", target: "/data" }] })).toEqual([
      { type: "volume", target: "/data" },
    ]);
  });
});
