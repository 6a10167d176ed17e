// Runs inside the machine: every scene under every setting, with the same seeded arrivals. Each "ROW " line is one of them.
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { mean, percentile, sum } from "../../dist/base/collections.js";
import { Random } from "../../dist/base/random.js";
import { APPLICATIONS, ARMS, DATABASE, FLOOD, GOAL_FACTOR, MIB, REQUESTS, SCENES } from "./plan.js";
import { connectPostgres } from "./postgres.js";
import { Kernel, startServices } from "./stage.js";
import { connect } from "./wire.js";

const DECISION_INTERVAL = 2000;

const { postgres, repeats, arms: titles, isTraced } = JSON.parse(readFileSync("/job/options.json", "utf8"));
const note = (...words) => console.log(`${readFileSync("/proc/uptime", "utf8").split(" ")[0]} s:`, ...words);
const controller = fork(join(import.meta.dirname, "controller.js"));
controller.on("exit", (_code, signal) => signal === "SIGKILL" || process.exit(1));
const [groups] = await Promise.all([startServices(postgres), once(controller, "message")]);
const kernel = new Kernel(groups);
note("the services run");
const ask = { db: await connectPostgres() };
for (const [name, port] of Object.entries(APPLICATIONS)) ask[name] = await connect(port);
note("the clients are connected");
let [spans, targets] = [[], {}];
controller.on("message", (message) => {
  targets = message.targets;
  if (message.isBegun) controller.emit("begun");
});

async function call(client, work, due) {
  const { inner } = await ask[client](work);
  const time = performance.now() - due;
  spans.push({ client, time, inner });
  return { client, due, time };
}

/** Open-loop Poisson arrivals. A time counts from when the request was due. */
async function offer(client, seconds, seed) {
  const random = new Random(seed);
  const answers = [];
  const { perSecond } = client === "db" ? DATABASE : REQUESTS;
  const gap = () => (-1000 * Math.log(1 - random.next())) / perSecond;
  const start = performance.now();
  for (let due = start + gap(); due < start + 1000 * seconds; due += gap()) {
    if (due > performance.now()) await sleep(due - performance.now());
    answers.push(call(client, REQUESTS.work, Math.min(due, performance.now())));
  }
  return Promise.all(answers);
}

/** Resolves to the batch work that was done in it: a flood's requests, MiB written or seconds of CPU. */
async function playPhase({ seconds, hog, flood }) {
  const done = () => (hog === "backup" ? kernel.bytesWritten(hog) / MIB : hog ? kernel.cpuSeconds(hog) : 0);
  for (const service of ["batch", "backup"]) kernel.run(service, service === hog);
  const before = done();
  let [answered, isOver] = [0, false];
  const keepAsking = async () => {
    for (; !isOver; answered++) await call(flood, FLOOD.work, performance.now());
  };
  if (flood) for (let client = 0; client < FLOOD.clients; client++) void keepAsking();
  await sleep(1000 * seconds);
  isOver = true;
  return answered + done() - before;
}

async function playScene({ clients, phases }, seed) {
  const length = sum(phases.map(({ seconds }) => seconds));
  const offered = Promise.all(clients.map((client, index) => offer(client, length, 10 * seed + index)));
  const played = [];
  for (const phase of phases) {
    const from = performance.now();
    const work = await playPhase(phase);
    if (!phase.isLeadIn) played.push({ ...phase, from, to: performance.now(), work });
  }
  const set = kernel.unusual();
  // The last requests are answered beside the hog too.
  const answers = (await offered).flat();
  for (const service of ["batch", "backup"]) kernel.run(service, false);
  const counted = answers.filter(({ client, due }) =>
    played.some(({ from, to, flood }) => due >= from && due < to && client !== flood),
  );
  const seconds = sum(played.map(({ from, to }) => to - from)) / 1000;
  return { counted, set, work: sum(played.map(({ work }) => work)) / seconds };
}

function tracedApplications() {
  const recent = spans.splice(0);
  return Object.keys(APPLICATIONS).flatMap((name) => {
    const own = recent.filter(({ client }) => client === name);
    if (own.length === 0) return [];
    const timesOf = (times) => ({ count: times.length, mean: mean(times), p95: percentile(times, 95) });
    const [response, inner] = [timesOf(own.map(({ time }) => time)), timesOf(own.map((span) => span.inner))];
    const [web, worker, callsPerSecond] = [`${name}_web`, `${name}_worker`, (1000 * own.length) / DECISION_INTERVAL];
    return {
      name,
      source: "traces",
      apis: [{ service: web, requestsPerSecond: callsPerSecond, response }],
      functions: [{ service: worker, callsPerSecond, response: inner }],
      edges: [{ api: web, function: worker, callsPerSecond, meanTime: inner.mean }],
      calls: [{ from: web, to: worker, callsPerSecond }],
      response,
    };
  });
}

async function useTargets(source, seed) {
  controller.send({ groups, source, seed });
  await once(controller, "begun");
  spans = [];
}

/** The first run of any code is slow in the emulator, so the clients, the loop and the network all run before. */
async function warmUp() {
  kernel.fix();
  const clients = Object.keys(ask);
  for (let round = 0; round < 100; round++) await Promise.all(clients.map((client) => ask[client](1)));
  writeFileSync("/job/go", "");
  await sleep(2000);
  // The load stands for clients on other machines, which no hog here could slow.
  execFileSync("chrt", ["--fifo", "--reset-on-fork", "--pid", "10", String(process.pid)]);
  await useTargets("trained", 0);
  const phases = [
    { seconds: 3, hog: "backup" },
    { seconds: 2, hog: "batch" },
    { seconds: 1, flood: "shop" },
  ];
  await playScene({ clients, phases }, 0);
  controller.send({ traced: tracedApplications(), goals: {} });
  await useTargets(undefined, 0);
  await playScene({ clients, phases: [{ seconds: 2 }] }, 0);
  const { counted } = await playScene({ clients, phases: [{ seconds: 8 }] }, 0);
  const timesOf = (some) => counted.flatMap(({ client, time }) => (some.includes(client) ? time : []));
  const alike = (client) => (client === "db" ? ["db"] : Object.keys(APPLICATIONS));
  return Object.fromEntries(clients.map((client) => [client, GOAL_FACTOR * percentile(timesOf(alike(client)), 95)]));
}

/** What the loop had set when it was killed, and what was left of that two seconds later. */
async function killWhileHolding() {
  kernel.fix();
  await useTargets("even", 0);
  const clients = Object.keys(ask);
  await playScene(
    { clients, phases: [{ seconds: 1.5 }, { seconds: 2, hog: "batch" }, { seconds: 2, hog: "backup" }] },
    0,
  );
  const held = kernel.unusual();
  controller.kill("SIGKILL");
  await sleep(2000);
  return { held, left: kernel.unusual() };
}

const goals = await warmUp();
console.log(`ROW ${JSON.stringify({ goals })}`);
if (isTraced) setInterval(() => note("  ", kernel.unusual().join("; ")), 700);
note("warmed up");
const arms = ARMS.filter(({ title }) => titles.includes(title));
for (let repeat = 0; repeat < repeats; repeat++) {
  // Each repeat starts elsewhere in the list, so that a drift of the machine falls on all alike.
  const first = Math.floor((repeat * arms.length) / repeats);
  for (const arm of [...arms.slice(first), ...arms.slice(0, first)]) {
    kernel.fix(arm.fixed);
    await useTargets(arm.targets, repeat + 1);
    const deciding = setInterval(() => controller.send({ traced: tracedApplications(), goals }), DECISION_INTERVAL);
    for (const [index, scene] of SCENES.entries()) {
      const { counted, set, work } = await playScene(scene, 10 * repeat + index + 1);
      const within = mean(counted.map(({ client, time }) => Number(time <= goals[client])));
      const p95 = percentile(
        counted.map(({ time }) => time),
        95,
      );
      const found = { requests: counted.length, within, p95, work, ...(arm.targets && { set, targets }) };
      console.log(`ROW ${JSON.stringify({ arm: arm.title, scene: scene.title, repeat, ...found })}`);
    }
    clearInterval(deciding);
    await useTargets(undefined, 0);
    const left = arm.targets ? kernel.unusual() : [];
    if (left.length > 0) throw new Error(`The loop left ${left.join("; ")}`);
  }
}
console.log(`ROW ${JSON.stringify({ killed: await killWhileHolding() })}`);
process.exit(0);
