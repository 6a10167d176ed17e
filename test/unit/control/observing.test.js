import { describe, expect, test } from "vitest";
import { MINUTE } from "../../../src/base/units.js";
import { qualityOf, tasksWithLoad } from "../../../src/control/load/planning.js";
import { realMounts } from "../../../src/control/observing/mounts.js";
import { networkStorageOf } from "../../../src/docker/network-volumes.js";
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
  const real = (mount, { seen = [], identities = {}, volumes = {} }) => {
    const paths = Object.entries(identities).map(([node, identity]) => [
      node,
      new Map([["/mnt/x", { exists: true, identity }]]),
    ]);
    const evidence = {
      sightings: [{ nodeId: "n1", mounts: seen }],
      hosts: ["n1"],
      paths: new Map(paths),
      volumes: new Map(Object.entries(volumes).map(([node, found]) => [node, new Map(Object.entries(found))])),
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
  });

  test.each([
    ["made by hand", undefined, ["n1", "n2"]],
    ["declared", "nas", ["n1", "n2", "n5"]],
    ["declared with another export", "old", ["n1", "n2"]],
  ])("a network volume, %s, counts only where its name leads to the same export", (_, storage, availableOn) => {
    const volumes = { n1: { v: "nas" }, n2: { v: "nas" }, n3: { v: "other" }, n4: { v: undefined }, n5: {} };
    const mount = { ...volume, shared: storage !== undefined, storage };
    expect(real(mount, { seen: [{ ...volume, shared: true }], volumes })).toEqual([
      { ...volume, shared: true, availableOn },
    ]);
  });

  test("a network volume that no agent has seen in use counts nowhere", () => {
    expect(real({ ...volume, shared: true, storage: "nas" }, { volumes: { n2: {} } })[0].availableOn).toEqual([]);
  });

  test("an export is named by its server and path, whatever the other options", () => {
    const nfs = (o, device = ":/srv") => networkStorageOf({ type: "nfs", o, device });
    expect(nfs("addr=nas,rw")).toBe(nfs("vers=4", "NAS:/srv/"));
    expect(new Set([nfs("addr=nas"), nfs("addr=nas2"), nfs("addr=nas", ":/home")]).size).toBe(3);
    expect(nfs("addr=127.0.0.1")).toBeUndefined();
  });

  test("an anonymous volume is added", () => {
    expect(real(undefined, { seen: [{ type: "volume", target: "/data" }] })).toEqual([
      { type: "volume", target: "/data" },
    ]);
  });
});
