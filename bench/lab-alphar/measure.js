// Plays the cases on one real engine. Settings are written straight to the kernel, by none of the product's code.
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isUnified } from "../../test/support/lab-limits.js";
import { IMAGE, startLab } from "../../test/support/lab.js";
import { nodeLibraries } from "../../test/support/node-libraries.js";
import { roundsPerMillisecond } from "../lab-serving/spin.js";
import { BATCH, SERVICES } from "./cases.js";

const PORTS = Object.fromEntries(SERVICES.map((name, index) => [name, 8000 + index]));

/** Until Node has compiled the services' code, a call costs more. */
const WARM_UP = { service: "web", cpu: 0.02, calls: ["a", "b"].map((service) => ({ service, cpu: 0.02 })) };

async function start(lab, Cmd, more) {
  const HostConfig = { NetworkMode: "host", ...more };
  const { Id } = await lab.api(1, "POST", "/containers/create", { Image: IMAGE, Cmd, HostConfig });
  await lab.api(1, "POST", `/containers/${Id}/start`);
  return Id;
}

async function startServices(lab) {
  const code = ["lab-alphar", "lab-serving/spin.js", "../package.json"].map((path) =>
    join(import.meta.dirname, "..", path),
  );
  const files = [...nodeLibraries(), [process.execPath, "/node"], ...code.map((path) => [path, path])];
  const Binds = files.map(([from, to]) => `${from}:${to}:ro`);
  const speed = roundsPerMillisecond();
  const entries = SERVICES.map(async (name) => {
    const command = ["/node", join(import.meta.dirname, "service.js"), JSON.stringify({ name, speed, ports: PORTS })];
    return [name, [await start(lab, command, { Binds })]];
  });
  return Object.fromEntries(await Promise.all(entries));
}

function startBatch(lab, { tasks, threads, diskBytes }) {
  const write = `dd if=/dev/zero of=/tmp/big$n bs=${diskBytes} count=64 oflag=direct conv=notrunc 2>/dev/null`;
  const script = `for n in $(seq ${threads}); do while :; do ${diskBytes ? write : ":"}; done & done; wait`;
  return Promise.all(Array.from({ length: tasks }, () => start(lab, ["sh", "-c", script])));
}

function kernelOf(lab) {
  const isV2 = isUnified(lab);
  const path = (id, controller, file) => join(lab.cgroup(1, controller), "docker", id, file);
  const read = (...where) => readFileSync(path(...where), "utf8");
  const disks = readdirSync("/sys/block").filter((name) => !/^(loop|ram|zram|nbd)/.test(name));
  const all = availableParallelism();
  return {
    set(id, { idle = false, cpuWeight = 100, cpus = all, writeBps }) {
      // The kernel takes no weight for a group in the idle class.
      writeFileSync(path(id, "cpu", "cpu.idle"), "0");
      writeFileSync(
        path(id, "cpu", isV2 ? "cpu.weight" : "cpu.shares"),
        String(isV2 ? cpuWeight : Math.round(10.24 * cpuWeight)),
      );
      if (idle) writeFileSync(path(id, "cpu", "cpu.idle"), "1");
      writeFileSync(path(id, "cpuset", "cpuset.cpus"), `${all - cpus}-${all - 1}`);
      for (const device of disks.map((name) => readFileSync(`/sys/block/${name}/dev`, "utf8").trim()))
        if (isV2) writeFileSync(path(id, "io", "io.max"), `${device} wbps=${writeBps ?? "max"}`);
        else writeFileSync(path(id, "blkio", "blkio.throttle.write_bps_device"), `${device} ${writeBps ?? 0}`);
    },
    used(id) {
      const figure = (text, pattern) =>
        [...text.matchAll(pattern)].reduce((total, [, value]) => total + Number(value), 0);
      return isV2
        ? {
            cpu: figure(read(id, "cpu", "cpu.stat"), /usage_usec (\d+)/g) / 1e3,
            bytes: figure(read(id, "io", "io.stat"), /wbytes=(\d+)/g),
          }
        : {
            cpu: Number(read(id, "cpuacct", "cpuacct.usage")) / 1e6,
            bytes: figure(read(id, "blkio", "blkio.throttle.io_service_bytes"), /Write (\d+)/g),
          };
    },
  };
}

/** For each case, the response times, and each service's milliseconds of CPU and bytes written. */
export async function measure(cases, length, log) {
  const lab = await startLab({ nodes: 1, name: "swarmopt-alphar" });
  const generator = lab.spawnOn(1, process.execPath, [join(import.meta.dirname, "load.js")]);
  try {
    generator.stderr.pipe(process.stderr);
    const [services, kernel, lines] = [
      await startServices(lab),
      kernelOf(lab),
      createInterface({ input: generator.stdout }),
    ];
    const offer = async (load) => {
      generator.stdin.write(`${JSON.stringify({ port: PORTS.web, ...load })}\n`);
      return JSON.parse((await once(lines, "line", { signal: AbortSignal.timeout(load.length + 15_000) }))[0]);
    };
    await sleep(1000);
    await offer({ call: WARM_UP, perSecond: 1500, length: 2000 });
    const results = [];
    for (const each of cases) {
      const batch = each.beside ? { [each.beside]: await startBatch(lab, BATCH[each.beside]) } : {};
      const containers = { ...services, ...batch };
      const counters = () => Object.values(containers).map((ids) => ids.map((id) => kernel.used(id)));
      for (const [name, ids] of Object.entries(containers))
        for (const id of ids) kernel.set(id, each.fixed?.[name] ?? {});
      await sleep(300);
      const [before, requests, after] = [counters(), await offer({ ...each, length }), counters()];
      await Promise.all((batch[each.beside] ?? []).map((id) => lab.api(1, "DELETE", `/containers/${id}?force=1`)));
      const use = Object.keys(containers).map((name, at) => {
        const grown = (figure) =>
          after[at].reduce((total, now, task) => total + now[figure] - before[at][task][figure], 0);
        return [name, { cpu: grown("cpu"), bytes: grown("bytes") }];
      });
      const [sentAt, times] = ["at", "time"].map((figure) => requests.map((request) => request[figure]));
      results.push({ ...each, length, sentAt, times, use: Object.fromEntries(use) });
      log(each.title);
    }
    return results;
  } finally {
    generator.stop("SIGKILL");
    await lab.down();
  }
}
