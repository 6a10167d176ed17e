import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { DemoEngine } from "../../src/simulation/demo/engine.js";
import { inventWorld } from "../../src/simulation/demo/world.js";
import { scratchFolder } from "./fake-host.js";
import { CLI, finished, waitFor } from "./lab.js";
import { freePort } from "./ports.js";

const HOST = { Name: "node1", KernelVersion: "none", NCPU: 4, MemTotal: 2 ** 33, DockerRootDir: "/nowhere" };

/** The demo's engine on a socket. It answers with the status that `fault(method, path)` gives, if it gives one. */
async function serveEngine(socket) {
  const world = inventWorld(6, 1);
  const served = { world, demo: new DemoEngine(world), fault: async () => undefined };
  const answer = async (request) => {
    const url = new URL(request.url, "http://docker");
    const [path, body] = [url.pathname.replace(/^\/v[\d.]+/, ""), await text(request)];
    const status = await served.fault(request.method, path);
    if (status) return [status, { message: "staged fault" }];
    if (path === "/version") return [200, { ApiVersion: served.demo.apiVersion, Version: served.demo.engineVersion }];
    if (path === "/info") return [200, { ...HOST, ...(await served.demo.get(path)) }];
    const { filters = "{}", version } = Object.fromEntries(url.searchParams);
    const query = { filters: JSON.parse(filters), version: Number(version) };
    return [200, (await served.demo[request.method.toLowerCase()](path, query, body && JSON.parse(body))) ?? {}];
  };
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request).catch(({ message }) => [
      /sequence/.test(message) ? 409 : 404,
      { message },
    ]);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(socket), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return served;
}

/** The built command, with an engine that can be made to fail, and a `systemd-notify` that lists its notices. */
export async function stageDaemon(settings = {}) {
  const folder = scratchFolder();
  const [config, notices] = [join(folder, "config.yaml"), join(folder, "notices")];
  const engine = await serveEngine(join(folder, "docker.sock"));
  const ports = { agent: await freePort(), dashboard: await freePort(), spans: await freePort() };
  const dataDir = settings.dataDir ?? join(folder, "data");
  const configure = ({ daemon, agent, ...rest }) =>
    writeFileSync(
      config,
      JSON.stringify({
        dataDir,
        plan: { planner: "aco", iterations: 3, maxMoves: 1 },
        daemon: { listen: "127.0.0.1", schedule: "* * * * * *", ...daemon },
        agent: { port: ports.agent, interval: "1s", source: "docker-stats", flows: false, ...agent },
        dashboard: { port: ports.dashboard },
        spans: { port: ports.spans },
        ...rest,
      }),
    );
  writeFileSync(join(folder, "systemd-notify"), `#!/bin/sh\necho "$1" >> ${notices}\n`, { mode: 0o755 });
  const env = {
    PATH: `${folder}:${process.env.PATH}`,
    HOME: folder,
    DOCKER_HOST: `unix://${folder}/docker.sock`,
    SWARMOPT_CONFIG: config,
  };
  const run = (...args) => finished(spawn(process.execPath, [CLI, ...args], { env }));
  configure(settings);
  await run("init");
  const secret = (name) => readFileSync(join(folder, "secrets", name), "utf8").trim();
  const authorization = `Bearer ${secret("dashboard.token")}`;
  const get = (path) => fetch(`http://127.0.0.1:${ports.dashboard}${path}`, { headers: { authorization } });

  const start = async ({ stderr = "pipe", variables } = {}) => {
    const child = spawn(process.execPath, [CLI, "daemon"], {
      env: { ...env, ...variables },
      stdio: ["ignore", "ignore", stderr],
    });
    const exited = once(child, "close");
    onTestFinished(() => child.kill("SIGKILL") && exited);
    let log = "";
    child.stderr?.setEncoding("utf8").on("data", (piece) => (log += piece));
    const logged = (message) =>
      log
        .split("\n")
        .slice(0, -1)
        .flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []))
        .filter(({ msg }) => msg === message);
    await waitFor("the daemon", async () => (stderr === "pipe" ? logged("daemon started")[0] : get("/healthz")));
    const stop = async () => (child.kill(), (await exited)[0]);
    return { child, logged, log: () => log, stop };
  };

  return {
    folder,
    config,
    dataDir,
    engine,
    ports,
    configure,
    run,
    start,
    get,
    secret,
    notices: () => (existsSync(notices) ? readFileSync(notices, "utf8").trim().split("\n") : []),
    metrics: async () => (await get("/metrics")).text(),
    healthz: (status) =>
      waitFor(`/healthz to give ${status}`, async () => {
        const answer = await get("/healthz");
        return answer.status === status && answer.json();
      }),
    /** What `doctor` finds of the daemon and the disk. */
    doctor: async () => {
      const { code, stdout } = await run("doctor", "--format", "json");
      return { code, findings: JSON.parse(stdout).findings.filter(({ check }) => /^(daemon|disk)$/.test(check)) };
    },
  };
}
