import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { UserError } from "../../../dist/base/errors.js";
import { connectDocker } from "../../../dist/docker/client.js";
import { explainFailure } from "../../../dist/docker/failures.js";
import { connectSwarm } from "../../../dist/docker/swarm.js";

const MANAGER = { Swarm: { NodeID: "a", LocalNodeState: "active", ControlAvailable: true, Cluster: { ID: "x" } } };

function freshSocket() {
  const directory = mkdtempSync(join(tmpdir(), "engine-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  vi.stubEnv("DOCKER_HOST", `unix://${directory}/docker.sock`);
  return `${directory}/docker.sock`;
}

/** An engine newer than the lab's. A route is an answer, or a function of the response. Gives the requests made. */
async function fakeEngine(routes) {
  const requests = [];
  const all = { "/version": { ApiVersion: "1.52", Version: "29.0.0" }, "/info": MANAGER, ...routes };
  const server = createServer(async (request, response) => {
    requests.push({ line: `${request.method} ${request.url}`, body: (await request.toArray()).join("") });
    const route = all[request.url.replace(/^\/v1\.\d+|\?.*/g, "")] ?? [];
    if (typeof route === "function") route(response, request);
    else response.end(JSON.stringify(route));
  });
  await once(server.listen(freshSocket()), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return requests;
}

const refuse = (status, message) => (response) => response.writeHead(status).end(JSON.stringify({ message }));

async function expectOneLine(promise, pattern) {
  const error = await promise.catch((reason) => reason);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toMatch(pattern);
  expect(error.message).not.toContain("\n");
}

test("no Docker", async () => {
  freshSocket();
  await expectOneLine(connectSwarm(), /Cannot reach Docker at unix:.*Start Docker/);
});

test("no permission on the socket", () => {
  const denied = Object.assign(new Error("connect"), { code: "EACCES" });
  expect(explainFailure(denied, { address: "unix:///s", method: "GET", path: "/version" }).message).toMatch(
    /docker group/,
  );
});

test.each([
  ["not a swarm", { "/info": { Swarm: { LocalNodeState: "inactive" } } }, /not part of a swarm/],
  ["a worker", { "/info": { Swarm: { LocalNodeState: "active" } } }, /not a manager/],
  ["no quorum", { "/nodes": refuse(500, "rpc error: The swarm does not have a leader.") }, /more than half/],
  ["a proxy that hides tasks", { "/tasks": refuse(403, "<html>\nForbidden") }, /forbids GET \/tasks.*TASKS=1/],
  ["another server", { "/version": (response) => response.end("hello") }, /Point DOCKER_HOST at a Docker engine/],
])("%s", async (_name, routes, pattern) => {
  await fakeEngine(routes);
  await expectOneLine(
    connectSwarm().then((swarm) => swarm.read()),
    pattern,
  );
});

test("a manager that is still starting is waited for, and not told to start a swarm", async () => {
  const message =
    "This node is not a swarm manager. Manager is being prepared or has trouble connecting to the cluster.";
  await fakeEngine({ "/info": { Swarm: { LocalNodeState: "active" } }, "/nodes": refuse(503, message) });
  await expect(connectSwarm()).rejects.toMatchObject({
    kind: "unavailable",
    message: expect.stringContaining("This manager is starting"),
  });
});

/** Connects to Docker 24, which is then upgraded to one that speaks the API from `oldest` to 1.52. */
async function upgradedEngine(oldest) {
  let version = { ApiVersion: "1.43", Version: "24.0.9" };
  const requests = await fakeEngine({
    "/version": (response) => response.end(JSON.stringify(version)),
    "/nodes": (response, { url }) =>
      url < `/v${oldest}` ? refuse(400, "client version 1.43 is too old.")(response) : response.end("[]"),
  });
  const swarm = await connectSwarm();
  version = { ApiVersion: "1.52", Version: "29.0.0" };
  return { swarm, last: () => requests.at(-1).line };
}

test("after an upgrade, a spec is written at the new API version, since the old one drops fields", async () => {
  const { swarm, last } = await upgradedEngine("1.24");
  await swarm.updateService({ id: "s", version: 9 }, {});
  expect(last()).toBe("POST /v1.52/services/s/update?version=9");
});

test("after an upgrade that ends the old API version, calls go on at the new one", async () => {
  const { swarm, last } = await upgradedEngine("1.44");
  expect(await swarm.nodes()).toEqual([]);
  expect(last()).toMatch(/^GET \/v1\.52\/nodes/);
});

test("an answer that is cut off meets the deadline", async () => {
  await fakeEngine({ "/nodes": (response) => response.write("[") });
  await expectOneLine((await connectDocker({ timeoutMs: 1000 })).get("/nodes"), /did not answer within 1 s/);
});

const Spec = {
  Name: "web",
  Labels: { "swarmopt.move": "overlap", "traefik.auth": "hunter2" },
  Mode: { Replicated: { Replicas: 2 } },
  TaskTemplate: {
    NewerField: { kept: true },
    ContainerSpec: {
      Env: ['TOKEN={{printf "hunter2%s" .Task.Slot}}'],
      Mounts: [
        {
          Source: "files",
          Target: "/f",
          VolumeOptions: { DriverConfig: { Options: { type: "cifs", o: "password=hunter2" } } },
        },
      ],
    },
  },
};

test("reading sends only GETs at the engine's version, and lets no secret through", async () => {
  const requests = await fakeEngine({ "/services": [{ ID: "s", Spec }] });
  const { services } = await (await connectSwarm()).read();
  expect(services).toMatchObject([{ identity: ["{{.Task.Slot}}"], hasPlacement: false, mounts: [{ shared: true }] }]);
  expect(JSON.stringify(services)).not.toContain("hunter2");
  expect(requests.map(({ line }) => line).filter((line) => !line.startsWith("GET /v1.52/"))).toEqual([
    expect.stringMatching(/^GET \/version/),
  ]);
});

test("an update keeps unknown fields, and keeps the spec out of the URL", async () => {
  const requests = await fakeEngine({ "/services/s": { ID: "s", Version: { Index: 9 }, Spec } });
  const swarm = await connectSwarm();
  const service = await swarm.service("s");
  await swarm.updateService(service, service.spec);
  expect(requests.at(-1)).toEqual({ line: "POST /v1.52/services/s/update?version=9", body: JSON.stringify(Spec) });
});
