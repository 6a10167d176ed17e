// Moves behind a real Traefik, which polls for tasks, and of a slow starter. Needs `traefik`, version 3, on the PATH.
import { setTimeout as sleep } from "node:timers/promises";
import { programOnPath, SERVING_IMAGE } from "./lab-serving/image.js";
import { NETWORK, Stage } from "./lab-serving/stage.js";

/** Traefik's default. */
const POLL_SECONDS = 15;
const LINGER = ["--stop-signal=SIGCONT", "--stop-grace-period=20s"];
const RETRY = [
  "--label=traefik.http.middlewares.again.retry.attempts=3",
  "--label=traefik.http.routers.retried.middlewares=again",
];
const CASES = [
  { title: "Traefik", name: "plain", proxied: true },
  { title: "Traefik, its retry middleware", name: "retried", proxied: true, flags: RETRY },
  { title: "Traefik, the old task lingers", name: "lingering", proxied: true, flags: LINGER },
  { title: "The same, one slow starter", name: "lone", proxied: true, flags: LINGER, replicas: 1, startSeconds: 8 },
  { title: "A slow starter, no health check", name: "unchecked", startSeconds: 8, checkSeconds: 0 },
  { title: "A slow starter, a health check", name: "checked", startSeconds: 8 },
];

const routeTo = (name) => [
  `--label=traefik.http.routers.${name}.rule=Host(\`${name}\`)`,
  `--label=traefik.http.services.${name}.loadbalancer.server.port=80`,
];

function startTraefik({ lab }, program) {
  const mounts = [`--volume=${program}:/traefik:ro`, "--volume=/var/run/docker.sock:/var/run/docker.sock"];
  const command = ["/traefik", "--providers.swarm", "--entrypoints.web.address=:80", "--global.checknewversion=false"];
  return lab.docker(1, "run", "-d", "--name=traefik", `--network=${NETWORK}`, ...mounts, SERVING_IMAGE, ...command);
}

function deploy(stage, { proxied, replicas = 2, flags = [], ...service }) {
  const labels = proxied ? routeTo(service.name) : [];
  const on = [2, 3].slice(0, replicas);
  return stage.deploy({ checkSeconds: 1, ...service, replicas, on, flags: [...labels, ...flags] });
}

async function play(stage, traefik) {
  await Promise.all(CASES.map((each) => deploy(stage, each)));
  await startTraefik(stage, traefik);
  await stage.warm(CASES.map(({ name, proxied }) => ({ name, host: proxied ? "traefik" : name, perSecond: 15 })));
  const move = (name, source, target, ...flags) =>
    stage.swarmopt("move", name, "--from", source, "--to", target, ...flags);
  const said = {};
  for (const { name } of CASES) said[name] = await move(name, "node2", "node4", "--dry-run");
  const from = Date.now();
  for (const { name } of CASES) await move(name, "node2", "node4");
  for (const { name } of CASES) await move(name, "node4", "node2");
  await sleep(POLL_SECONDS * 1000);
  await stage.hush();
  return CASES.map(({ title, name }) => {
    const { failed, requests } = stage.tally({ from, to: Infinity }, name);
    return [title, `${failed} of ${requests}`, /stop_signal|healthcheck/.exec(said[name])?.[0] ?? "nothing"];
  });
}

export async function run() {
  const traefik = programOnPath("traefik");
  const rows = await Stage.with(3, { agent: { interval: "2s" } }, (stage) => play(stage, traefik));
  return [{ title: "Two moves of each service", columns: ["Service", "Failed requests", "swarmopt asks for"], rows }];
}
