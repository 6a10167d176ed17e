import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { waitFor } from "../../support/lab.js";
import { stageDaemon } from "../../support/staged-daemon.js";

const APPLY = { daemon: { mode: "apply" } };
const CAREFUL = { daemon: { mode: "recommend" }, services: [{ name: "*", enable: false }] };

const modesOf = (daemon) => daemon.logged("daemon started").map(({ mode }) => mode);
const restarted = (daemon, times = 1) => waitFor("the reload", () => modesOf(daemon).length > times);

async function takenPort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close());
  return server.address().port;
}

test.each([
  [
    "Docker answers 503 once",
    [],
    async (stage) => {
      let faults = 1;
      stage.engine.fault = (_, path) => path === "/version" && faults-- > 0 && 503;
    },
  ],
  [
    "the secrets are broken",
    ["config"],
    async ({ folder }) => writeFileSync(join(folder, "secrets/server.pem"), "half"),
  ],
  [
    "the new port is taken",
    ["config"],
    async (stage) => stage.configure({ ...CAREFUL, agent: { port: await takenPort() } }),
  ],
  [
    "the new data folder cannot be made",
    ["config"],
    async (stage) => stage.configure({ ...CAREFUL, dataDir: join(stage.config, "data") }),
  ],
])("the safer mode and the new rules take hold although %s", async (_, failing, spoil) => {
  const stage = await stageDaemon(APPLY);
  const daemon = await stage.start();
  stage.configure(CAREFUL);
  await spoil(stage);
  daemon.child.kill("SIGHUP");
  await restarted(daemon);
  expect(modesOf(daemon)).toEqual(["apply", "recommend"]);
  const { services } = await (await stage.get("/api/overview")).json();
  expect(new Set(services.map(({ labels }) => labels["swarmopt.enable"]))).toEqual(new Set(["false"]));
  expect((await stage.healthz(failing.length > 0 ? 503 : 200)).failing).toEqual(failing);
});

test("with a config that it cannot read it only recommends, until a reload works", async () => {
  const stage = await stageDaemon(APPLY);
  const daemon = await stage.start();
  stage.configure({ daemon: { mode: "recomend" } });
  daemon.child.kill("SIGHUP");
  await restarted(daemon);
  expect((await stage.healthz(503)).failing).toEqual(["config"]);
  stage.configure(APPLY);
  daemon.child.kill("SIGHUP");
  await restarted(daemon, 2);
  expect(modesOf(daemon)).toEqual(["apply", "recommend", "apply"]);
  await stage.healthz(200);
});

test("a reload that comes while the daemon is starting is not lost", async () => {
  const stage = await stageDaemon(APPLY);
  const daemon = await stage.start();
  stage.engine.fault = async (_, path) => {
    if (path !== "/version") return;
    stage.engine.fault = () => undefined;
    stage.configure(CAREFUL);
    daemon.child.kill("SIGHUP");
  };
  daemon.child.kill("SIGHUP");
  await restarted(daemon, 2);
  expect(modesOf(daemon).at(-1)).toBe("recommend");
});
