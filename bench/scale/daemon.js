import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Channel } from "../../dist/agent/channel.js";
import { loadAgentTokens } from "../../dist/config/secrets.js";
import { CLI, waitFor } from "../../test/support/lab.js";
import { cpuSecondsOf, memoryOf } from "./usage.js";
import { INTERVAL } from "./world.js";
import { freePort } from "../../test/support/ports.js";

export async function startDaemon(folder, schedule) {
  const [config, port] = [join(folder, "config.yaml"), await freePort()];
  const settings = {
    dataDir: folder,
    daemon: { listen: "127.0.0.1", schedule },
    agent: { port, source: "docker-stats", hostRoot: folder },
    dashboard: { port: 0 },
    spans: { receive: false },
  };
  writeFileSync(config, JSON.stringify(settings));
  const env = { ...process.env, HOME: folder, DOCKER_HOST: `unix://${folder}/docker.sock`, SWARMOPT_CONFIG: config };
  execFileSync(process.execPath, [CLI, "init"], { env, stdio: "pipe" });
  const child = spawn(process.execPath, [CLI, "daemon"], { env, stdio: ["ignore", "ignore", "pipe"] });
  const logged = [];
  createInterface({ input: child.stderr }).on("line", (line) =>
    logged.push(line.startsWith("{") ? JSON.parse(line) : { level: "error", msg: line }),
  );
  return { child, ended: once(child, "exit"), port, logged, env };
}

/** Every agent's report of one interval, spread over it, each on that agent's own TLS connection. */
async function reportOnce({ agents, channels, turns, tokens, interval }, tally) {
  const began = Date.now();
  const calls = agents.reports(began, INTERVAL / 1000).map(async (report, index) => {
    await sleep((index * interval) / channels.length);
    const send = () => channels[index].send(tokens, async () => report);
    // Like a real agent, each has one report under way at most.
    const reply = await (turns[index] = turns[index].then(send, send));
    agents.orders.set(report.nodeId, reply.limits);
  });
  for (const { status } of await Promise.allSettled(calls)) tally[status]++;
}

/** Runs `swarmopt daemon` on the data in `folder` while every agent reports, and follows its CPU time and memory. */
export async function loadDaemon({ folder, agents, nodeCount, intervals, interval, schedule }) {
  const { child, ended, port, logged } = await startDaemon(folder, schedule);
  const channels = Array.from({ length: nodeCount }, () => new Channel({ host: "127.0.0.1", port }));
  try {
    await waitFor("the daemon", () => child.exitCode !== null || logged.some(({ msg }) => msg === "daemon started"));
    if (child.exitCode !== null) throw new Error(logged.at(-1)?.msg);
    const turns = channels.map(() => Promise.resolve());
    const fleet = { agents, channels, turns, interval, tokens: loadAgentTokens(join(folder, "secrets")) };
    const [began, cpuBefore] = [performance.now(), cpuSecondsOf(child.pid)];
    const [tally, memory] = [{ fulfilled: 0, rejected: 0 }, []];
    const sending = [];
    for (let done = 0; done < intervals; done++) {
      sending.push(reportOnce(fleet, tally));
      await sleep(Math.max(0, began + (done + 1) * interval - performance.now()));
      memory.push(memoryOf(child.pid).now);
    }
    await Promise.all(sending);
    const cores = (1000 * (cpuSecondsOf(child.pid) - cpuBefore)) / (performance.now() - began);
    const errors = logged.filter(({ level }) => level === "error").map(({ msg, reason }) => `${msg}: ${reason}`);
    const rounds = logged.filter(({ plan }) => plan !== undefined);
    return {
      cores,
      memory,
      peak: memoryOf(child.pid).peak,
      taken: tally.fulfilled,
      lost: tally.rejected,
      rounds,
      errors,
    };
  } finally {
    for (const channel of channels) channel.close();
    child.kill();
    await ended;
  }
}
