import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readSnapshot } from "../../../src/cluster/snapshot-file.js";
import { scratch } from "../../support/cli.js";

const read = (content) => readSnapshot(scratch().write("snapshot.json", content));

const load = { cpu: 0.5, memory: 1024 };
const hold = { code: "updating", reason: "A deploy is under way.", remedy: "Wait.", until: 1 };
const hardware = {
  plugins: [{ type: "Volume", name: "local" }],
  genericResources: [{ kind: "gpu", amount: 2, name: "card0" }],
  labels: { Zone: "A" },
};
const platform = { os: "linux", architecture: "amd64" };

/** No value is its field's default. */
const FULL = {
  version: 1,
  swarmId: "swarm",
  takenAt: "2027-01-04T03:00:00.000Z",
  window: { percentile: 95, seconds: 600 },
  nodes: [
    {
      ...load,
      ...hardware,
      id: "n1",
      hostname: "ubuntu@n1",
      sharedHostname: "ubuntu",
      role: "manager",
      availability: "pause",
      state: "down",
      engineLabels: { disk: "ssd" },
      address: "10.0.0.1",
      platform,
      outside: load,
      data: "thin",
      failureRate: 0.5,
      price: 2,
      credibility: { speed: 2, idleness: 0.5, uptime: 0.9, success: 0.8 },
      leaving: true,
      flowFault: "It has no connection table.",
      distances: { n1: 3 },
    },
  ],
  services: [
    {
      ...hardware,
      name: "web",
      id: "s1",
      mode: "global",
      image: "web:1",
      imageCheck: { usual: "unknown", nodes: { n1: "other" }, cause: "The registry is down." },
      restartCondition: "on-failure",
      restartMaxAttempts: 3,
      updateOrder: "start-first",
      constraints: ["node.role == manager"],
      preferences: ["node.labels.zone"],
      maxReplicasPerNode: 2,
      reservations: load,
      mounts: [
        { type: "bind", source: "/a", target: "/b", driver: "nfs", readOnly: true, shared: true, availableOn: ["n1"] },
      ],
      platforms: [platform],
      hostPorts: [{ port: 53, protocol: "udp" }],
      publishesPorts: true,
      hostNetwork: true,
      identity: ["{{.Task.Slot}}"],
      inspected: false,
      healthCheck: true,
      stopGraceSeconds: 30,
      stopSignal: "SIGQUIT",
      polledBy: "traefik",
      keptOn: "n1",
      dataBytes: 1024,
      holds: [hold],
      barredFrom: { n1: hold },
      barredTo: { n1: hold },
      restartAllowed: true,
      requestRate: 4,
    },
  ],
  tasks: [{ ...load, id: "t1", service: "web", node: "n1", slot: 1, data: "stale", history: [load] }],
  traffic: [{ from: "web", to: "web", bytesPerSecond: 10 }],
};

test("every field of a snapshot reads back", () => {
  expect(read(FULL)).toEqual(FULL);
});

test("the full snapshot above has every field that the types declare", () => {
  const source = ["snapshot", "blocker"]
    .map((name) => readFileSync(new URL(`../../../src/cluster/${name}.ts`, import.meta.url), "utf8"))
    .join("");
  const fieldsOf = (type) => {
    const [body] = new RegExp(`type ${type} = [^{;]*\\{(.*\\};|[^]*?\\n\\};)`).exec(
      source.replace(/\/\*[^]*?\*\//g, ""),
    );
    return body.replace(/: \{.*?\}/g, ":").match(/\w+(?=\??:)/g);
  };
  const [[node], [service], [task], [traffic]] = [FULL.nodes, FULL.services, FULL.tasks, FULL.traffic];
  const examples = {
    Snapshot: FULL,
    Node: node,
    Service: service,
    Task: task,
    Traffic: traffic,
    Mount: service.mounts[0],
    ImageCheck: service.imageCheck,
    HostPort: service.hostPorts[0],
    Blocker: hold,
    Platform: platform,
    Plugin: node.plugins[0],
    GenericResource: node.genericResources[0],
    Credibility: node.credibility,
  };
  for (const [type, example] of Object.entries(examples))
    expect(Object.keys(example), type).toEqual(expect.arrayContaining(fieldsOf(type)));
});

test("nodes that share a hostname are told apart", () => {
  const nodes = ["a1", "b2"].map((id) => ({ id, hostname: "ubuntu", ...load }));
  expect(read({ version: 1, nodes }).nodes.map(({ hostname }) => hostname)).toEqual(["ubuntu@a1", "ubuntu@b2"]);
});
