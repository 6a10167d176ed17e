// Six services that are hard to size, measured on a real swarm, and then deployed with our advice and with KRR's.
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { Fleet } from "../test/support/fleet.js";
import { finished, startLab, waitFor } from "../test/support/lab.js";
import { krrAdvice } from "./lab-sizing/krr.js";
import { POSTGRES, servicesOf, stackOf } from "./lab-sizing/stack.js";

const [WORKER, INTERVAL, MIB] = [2, 2, 1024 ** 2];
/** In seconds. The second stretch is long enough for the leak to reach half as much again. */
const [MEASURED, MIN_HISTORY, DEPLOYED] = [38, 30, 75];
const KEYS = Object.keys(servicesOf(""));

/** Counts, by the engine's own word, each service's containers that start from now on and are OOM-killed. */
function watchKills(lab) {
  const child = lab.spawnOn(WORKER, "docker", ["events", "--filter=type=container", "--format={{json .}}"]);
  const events = [];
  createInterface({ input: child.stdout }).on("line", (line) => events.push(JSON.parse(line)));
  const idsOf = (service, fits) => {
    const own = events.filter(({ Actor }) => Actor.Attributes["com.docker.swarm.service.name"] === service);
    return new Set(own.filter(fits).map(({ Actor }) => Actor.ID));
  };
  const count = (service) => {
    const started = idsOf(service, ({ Action }) => Action === "start");
    if (started.size === 0) throw new Error(`${service} did not start`);
    const killed = idsOf(service, ({ Action, Actor }) => Action === "oom" || Actor.Attributes.exitCode === "137");
    return [...killed].filter((id) => started.has(id)).length;
  };
  return { count, stop: () => child.stop("SIGKILL") };
}

/** The MiB that a service's running task has had to read again, because the kernel had dropped them from its cache. */
async function readAgain(lab, service) {
  const [task] = await lab.runningTasks(service);
  const stat = readFileSync(
    `${lab.cgroup(WORKER, "memory")}/docker/${task.Status.ContainerStatus.ContainerID}/memory.stat`,
    "utf8",
  );
  const pages = /^workingset_refault_file (\d+)/m.exec(stat)?.[1];
  return pages === undefined ? "an unknown number of" : Math.round((pages * 4096) / MIB);
}

/** Loads a Postgres from outside its container until `until`. Gives its transactions and their mean latency. */
async function loadPostgres(lab, socket, until) {
  const call = (program, ...args) =>
    finished(lab.spawnOn(WORKER, `${POSTGRES}/${program}`, ["-h", socket, "-U", "bench", ...args]));
  await waitFor("Postgres", async () => (await call("pg_isready")).code === 0, { timeoutMs: 30_000, intervalMs: 500 });
  await call("pgbench", "--initialize", "--scale=5", "postgres");
  const seconds = Math.max(1, Math.floor((until - Date.now()) / 1000));
  const { code, stdout } = await call("pgbench", "--client=8", "--rate=200", `--time=${seconds}`, "postgres");
  const [count, latency] = [/processed: (\d+)/, /latency average = ([\d.]+)/].map(
    (pattern) => pattern.exec(stdout)?.[1],
  );
  return code === 0 ? `${count} transactions in ${seconds} s, of ${latency} ms on average` : "the load was cut off";
}

export async function run({ log }) {
  if (!existsSync(`${POSTGRES}/pgbench`)) throw new Error("It needs Debian's postgresql-15");
  const lab = await startLab({ nodes: 2 });
  const fleet = new Fleet(lab);
  const [fileOf, socketOf] = [(stack) => join(fleet.folder, `${stack}.yml`), (stack) => join(lab.directory, stack)];
  const write = (stack, resourcesOf) => {
    mkdirSync(socketOf(stack));
    chmodSync(socketOf(stack), 0o777);
    writeFileSync(fileOf(stack), stringify(stackOf(socketOf(stack), resourcesOf)));
  };
  const deploy = (stack) =>
    lab.docker(1, "stack", "deploy", "--detach", "--resolve-image=never", "-c", fileOf(stack), stack);
  let kills;
  try {
    await fleet.configure({ agent: { interval: `${INTERVAL}s` } });
    fleet.start(1, "daemon");
    const agent = fleet.start(WORKER, "agent");
    await waitFor("the agent", () => agent.logged("Found a manager").length > 0);
    write("ours", (_, limits) => limits && { limits });
    await deploy("ours");
    const unlimited = await loadPostgres(lab, socketOf("ours"), Date.now() + MEASURED * 1000);

    const size = async (...flags) => {
      const { code, stdout, stderr } = await fleet.run(1, "size", "ours", `--min-history=${MIN_HISTORY}s`, ...flags);
      if (code !== 0) throw new Error(stderr);
      return stdout;
    };
    log(`\n${await size()}`);
    const { services } = JSON.parse(await size("--write", fileOf("ours"), "--format=json"));
    const ours = (key) => services.find(({ name }) => name === `ours_${key}`);
    const krr = Object.fromEntries(
      await Promise.all(KEYS.map(async (key) => [key, await krrAdvice(lab.dataDir, `ours_${key}`)])),
    );
    write("krr", (key, limits) => {
      const memory = `${krr[key].memory / MIB}M`;
      return { limits: { ...limits, memory }, reservations: { cpus: String(krr[key].cpu), memory } };
    });

    kills = watchKills(lab);
    const [before] = await lab.runningTasks("ours_postgres");
    await sleep(500);
    await Promise.all(["ours", "krr"].map(deploy));
    const until = Date.now() + DEPLOYED * 1000;
    await waitFor("a new Postgres", async () =>
      (await lab.runningTasks("ours_postgres")).some(({ ID }) => ID !== before.ID),
    );
    const loads = await Promise.all(["ours", "krr"].map((stack) => loadPostgres(lab, socketOf(stack), until)));
    await sleep(Math.max(0, until - Date.now()));

    const rows = KEYS.map((key) => {
      const { memory, cpu, findings } = ours(key);
      const codes = findings.map(({ code }) => code).join(", ");
      const theirs = [krr[key].memory / MIB, krr[key].cpu, kills.count(`krr_${key}`)];
      return [key, memory.limit / MIB, cpu.reservation, kills.count(`ours_${key}`), codes, ...theirs];
    });
    const again = await Promise.all(
      ["ours_cache", "krr_cache", "ours_postgres", "krr_postgres"].map((name) => readAgain(lab, name).catch(() => "?")),
    );
    const isLeak = (key) => ours(key).findings.some(({ code }) => code === "leak");
    const wrong = KEYS.filter(
      (key) => isLeak(key) !== (key === "leak") || (key !== "leak" && kills.count(`ours_${key}`) > 0),
    );
    if (wrong.length > 0) process.exitCode = 1;
    return [
      {
        title: `Measured for ${MEASURED} s at one sample every ${INTERVAL} s, then deployed with the advice for ${DEPLOYED} s`,
        columns: [
          "service",
          "our limit, MiB",
          "cores",
          "OOM kills",
          "what we said",
          "KRR's limit, MiB",
          "cores",
          "OOM kills",
        ],
        rows,
        notes: [
          `Postgres without a limit: ${unlimited}. With ours: ${loads[0]}. With KRR's: ${loads[1]}.`,
          `Read again from disk, under our limit and KRR's: cache ${again[0]} and ${again[1]} MiB, postgres ${again[2]} and ${again[3]} MiB.`,
          ...(wrong.length > 0 ? [`Our advice was wrong for ${wrong.join(", ")}.`] : []),
        ],
      },
    ];
  } finally {
    kills?.stop();
    await fleet.stop();
    await lab.down();
  }
}
