import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Random } from "../../dist/base/random.js";
import { createService, expectNoTrace, idsOf } from "../support/lab-services.js";
import { connectLab } from "../support/lab-swarm.js";
import { IMAGE, startLab, waitFor } from "../support/lab.js";
import { IS_SHORT } from "../support/short.js";

// By default each kind of service moves once, and a move fails once on an empty node and once on a host.
const MOVES = Number(process.env.MOVES ?? (IS_SHORT ? 3 : 5));
const FAILING_MOVES = Number(process.env.FAILING_MOVES ?? (IS_SHORT ? 1 : 2));
const SEED = Number(process.env.SEED ?? 1);

let lab, move;
beforeAll(async () => {
  lab = await startLab({ nodes: 4 });
  ({ move } = await connectLab(lab));
});
afterAll(() => lab?.down());

/** A client that looks each name up anew for every request, and never retries. Gives a reader of its log. */
async function startClient(names) {
  const request = `if e=$(timeout 5 wget -q -O /dev/null http://$name/ 2>&1); then echo ok; else echo "$name $e"; fi`;
  const script = `while :; do for name in ${names.join(" ")}; do ${request}; done; sleep 0.1; done >>/shared/requests`;
  const flags = ["--name=client", "--network=net", "--endpoint-mode=dnsrr", "--stop-grace-period=0s"];
  flags.push(`--mount=type=bind,source=${lab.directory}/shared,target=/shared`);
  await lab.docker(1, "service", "create", "-d", "--no-resolve-image", ...flags, IMAGE, "sh", "-c", script);
  const read = () => readFileSync(`${lab.directory}/shared/requests`, "utf8").trim().split("\n");
  await waitFor("the client", () => read().length > 9 && read().slice(-9).join("") === "ok".repeat(9));
  const warmUp = read().length;
  return () => read().slice(warmUp);
}

function expectNoOverlap(service) {
  const up = new Set();
  for (const [event, slot] of service.log().map((line) => line.split(" "))) {
    expect(up.has(slot), `${service.name}.${slot} ${event}`).toBe(event === "down");
    if (!up.delete(slot)) up.add(slot);
  }
}

test(
  "random legal moves land, disturb nothing else and lose no request",
  { timeout: 60_000 + MOVES * 20_000 },
  async () => {
    await lab.docker(1, "network", "create", "--driver=overlay", "net");
    const flags = ["--network=net", "--endpoint-mode=dnsrr"];
    const opinionated = [
      "--constraint=node.platform.os==linux",
      "--placement-pref=spread=node.labels.zone",
      "--update-parallelism=0",
    ];
    const cases = await Promise.all(
      [
        { name: "one", replicas: 1, method: "overlap", flags },
        { name: "three", replicas: 3, method: "overlap", flags },
        { name: "seven", replicas: 7, method: "overlap", flags: [...flags, ...opinionated] },
        { name: "lone", replicas: 1, method: "restart", linger: 0.5 },
        { name: "trio", replicas: 3, method: "restart", linger: 0.5 },
      ].map(async (each) => ({ ...each, service: await createService(lab, each.name, each) })),
    );
    const requests = await startClient(["one", "three", "seven"]);
    const everyTask = async () => (await lab.api(1, "GET", "/tasks")).filter((task) => task.DesiredState === "running");
    const random = new Random(SEED);
    const seconds = [];
    for (let index = 0; index < MOVES; index++) {
      const { service, replicas, method } = cases[index % cases.length];
      const route = random.pick(await service.routes());
      const [{ Spec }, before] = [await service.inspect(), await everyTask()];
      const { result, fewest } = await service.watching(() => move(service, { ...route, method }));
      const after = await everyTask();
      const nodesOf = (tasks, others) =>
        tasks.filter(({ ID }) => !idsOf(others).includes(ID)).map((task) => task.NodeID);

      expect(result.status, result.message).toBe("landed");
      expect(nodesOf(before, after)).toEqual([lab.nodeId(route.from)]);
      expect(nodesOf(after, before)).toEqual([lab.nodeId(route.to)]);
      expect(fewest).toBeGreaterThanOrEqual(method === "overlap" ? replicas : replicas - 1);
      expect((await service.inspect()).Spec).toEqual(Spec);
      await expectNoTrace(lab);
      seconds.push(result.durationMs / 1000);
    }
    expect(requests().filter((line) => line !== "ok")).toEqual([]);
    expect(requests().length).toBeGreaterThan(MOVES * 3);
    for (const { service, method } of cases) if (method === "restart") expectNoOverlap(service);
    console.log(`${requests().length} requests; seconds a move: ${seconds.toSorted((a, b) => a - b).join(" ")}`);
    await lab.docker(1, "service", "rm", "client", ...cases.map(({ name }) => name));
  },
);

test(
  "a replacement that never turns healthy costs no old task",
  { timeout: 60_000 + FAILING_MOVES * 20_000 },
  async () => {
    const flags = ["--update-failure-action=rollback", "--rollback-parallelism=0"];
    const service = await createService(lab, "sick", { replicas: 5, on: [1, 2, 3], flags });
    const [{ Spec }, tasks] = [await service.inspect(), await service.running()];
    service.doom("sick");
    const random = new Random(SEED);
    for (let index = 0; index < FAILING_MOVES; index++) {
      const route = random.pick((await service.routes()).filter(({ hosted }) => hosted === (index % 2 === 0)));
      const { result, fewest } = await service.watching(() => move(service, { ...route, timeoutMs: 3000 }));

      expect(result.status, result.message).toBe("failed");
      expect(result.message).toContain(`on node${route.to} was not healthy within 3 s`);
      expect(fewest).toBe(5);
      expect(idsOf(await service.whole())).toEqual(idsOf(tasks));
      expect((await service.inspect()).Spec).toEqual(Spec);
      await expectNoTrace(lab);
    }
    // Only the replacements were ever started or stopped.
    await waitFor("the last replacement to stop", () => service.log().length >= 5 + 2 * FAILING_MOVES);
    expect(service.log().filter((line) => line.startsWith("up"))).toHaveLength(5 + FAILING_MOVES);
  },
);
