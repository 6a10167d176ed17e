import { afterAll, beforeAll, expect, test } from "vitest";
import { waitFor } from "../support/lab.js";
import { startOutageLab } from "../support/lab-capacity.js";
import { IS_SHORT } from "../support/short.js";

let stage;

beforeAll(async () => {
  stage = await startOutageLab({ nodes: 3 });
});

afterAll(() => stage?.stop());

const on = (n) => [`node.hostname==node${n}`];
const createAll = (services) => Promise.all(Object.entries(services).map(([name, spec]) => stage.create(name, spec)));

test("what is said to fit runs once its node is off, and the rest stays pending", async () => {
  await stage.setAvailability("pause", 1, 2);
  await createAll({
    fits: { replicas: 2, cpu: 0.25 },
    large: { replicas: 1, memory: 0.5 },
    capped: { replicas: 2, maxReplicas: 2 },
    port: { replicas: 1, port: 8080 },
    tied: { replicas: 1, constraints: on(3) },
    once: { replicas: 1, restart: "none" },
    db: { replicas: 1, volume: "data" },
  });
  await stage.settled();
  await stage.setAvailability("active", 1);
  await Promise.all([
    createAll({ ballast: { replicas: 1, cpu: 0.5, memory: 0.6, port: 8080, constraints: on(1) } }),
    stage.lab.docker(1, "service", "scale", "--detach", "capped=3"),
  ]);
  await stage.settled();

  const [loss] = (await stage.capacity("--without", "node3")).losses;
  const after = await stage.switchOff(3);
  const said = loss.services.map(({ service, outcome, missing }) => [service, outcome, missing, after[service]]);
  const row = (service, outcome, gone, running, pending) => [
    service,
    outcome,
    { least: gone, most: gone },
    { running, pending },
  ];
  expect(said).toEqual([
    row("capped", "short", 1, 2, 1),
    row("db", "without-data", 0, 1, 0),
    row("fits", "restarts", 0, 2, 0),
    row("large", "down", 1, 0, 1),
    row("once", "down", 1, 0, 0),
    row("port", "down", 1, 0, 1),
    row("tied", "down", 1, 0, 1),
  ]);
});

test.skipIf(IS_SHORT)("as many more replicas run as were said to fit, on a node that is capped too", async () => {
  await stage.reset(3);
  await stage.lab.cap(1, 1, 1024);
  await createAll({ web: { replicas: 1, memory: 0.3 }, logs: { memory: 0.2 } });
  await stage.settled();
  const [{ byReservations }] = (await stage.capacity("web")).replicas;
  await stage.lab.docker(1, "service", "scale", "--detach", `web=${1 + byReservations + 1}`);
  expect((await stage.settled()).web).toEqual({ running: 1 + byReservations, pending: 1 });
});

test.skipIf(IS_SHORT)("with agents, a spare node is named, drained and switched off at no loss", async () => {
  const { fleet } = stage;
  await stage.reset();
  await fleet.run(1, "init");
  fleet.start(1, "daemon");
  for (const n of [2, 3]) fleet.start(n, "agent");
  await createAll({ web: { replicas: 3 }, db: { replicas: 1, volume: "data", constraints: on(2) } });
  await stage.settled();
  await fleet.run(1, "set", "web", "move=overlap");
  let report;
  await waitFor("every load to be measured", async () => (report = await stage.capacity()).spare.isMeasured);
  expect(report.spare.nodes).toMatchObject([
    { hostname: "node3", spare: "yes", moves: [{ service: "web" }] },
    { hostname: "node2", spare: "no", obstacles: [{ service: "db" }] },
    { hostname: "node1", spare: "no" },
  ]);
  expect(report.losses.map(({ keepsQuorum }) => keepsQuorum)).toEqual([false, true, true]);
  expect(report.growth[0]).toMatchObject({ resource: "memory", trend: "unknown", used: expect.any(Number) });
  expect(report.growth[1]).toMatchObject({ resource: "disk", total: expect.any(Number) });
  expect(await fleet.run(1, "drain", "node3", "--yes")).toMatchObject({ code: 0 });
  expect((await stage.switchOff(3)).web).toEqual({ running: 3, pending: 0 });
});
