// The services of the benchmark, on the machine's own engine, and their cgroups. None of this is the product's code.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { APPLICATIONS, DATABASE, WORKERS } from "./plan.js";

async function api(method, path, body) {
  const call = request({
    socketPath: "/run/docker.sock",
    method,
    path,
    headers: { "content-type": "application/json" },
  });
  const [response] = await once(call.end(body && JSON.stringify(body)), "response");
  const text = Buffer.concat(await response.toArray()).toString();
  if (response.statusCode >= 400) throw new Error(`${method} ${path}: ${text}`);
  return JSON.parse(text);
}

const bind = (path) => ({ Type: "bind", Source: path, Target: path });
const node = (...args) => ({ Command: ["/job/node", "/job/bench/lab-contention/service.js", ...args.map(String)] });
const WRITE = "/bin/dd if=/dev/zero of=/job/backup$n bs=1M count=16 oflag=direct conv=notrunc 2>/dev/null";

function servicesOf(postgres) {
  const applications = Object.entries(APPLICATIONS).flatMap(([name, port]) => [
    [`${name}_web`, 1, node(port, WORKERS)],
    [`${name}_worker`, WORKERS, { ...node(port, 0), Env: ["SLOT={{.Task.Slot}}"] }],
  ]);
  const serve = [postgres.program, "-D", "/job/pg/data", "-p", String(DATABASE.port), "-k", ""];
  const afterGo = (script) => ({ Command: ["/bin/sh", "-c", `until [ -e /job/go ]; do sleep 2; done; ${script}`] });
  return [
    ...applications,
    ["db", 1, { Command: serve, User: postgres.user, Env: ["LD_LIBRARY_PATH=/job/pg/lib"] }],
    ["batch", 4, afterGo("while :; do :; done")],
    ["backup", 1, afterGo(`for n in 1 2 3 4; do while :; do ${WRITE}; done & done; wait`)],
  ];
}

/** Resolves to the cgroups of each service's tasks. */
export async function startServices(postgres) {
  const services = servicesOf(postgres);
  for (const [Name, Replicas, container] of services) {
    const ContainerSpec = { Image: "lab/busybox", Mounts: [bind("/usr"), bind("/job")], ...container };
    const TaskTemplate = { ContainerSpec, Networks: [{ Target: "host" }] };
    await api("POST", "/services/create", { Name, TaskTemplate, Mode: { Replicated: { Replicas } } });
  }
  const wanted = services.reduce((total, [, replicas]) => total + replicas, 0);
  const faults = async () =>
    [...new Set((await api("GET", "/tasks")).flatMap(({ Status }) => Status.Err ?? []))].join("; ");
  for (const deadline = Date.now() + 300_000; Date.now() < deadline; await sleep(4000)) {
    const running = await api("GET", "/containers/json");
    console.log(`${running.length} of ${wanted} tasks run. ${await faults()}`);
    if (running.length < wanted) continue;
    const groups = {};
    for (const { Id, Labels } of running)
      (groups[Labels["com.docker.swarm.service.name"]] ??= []).push(`/sys/fs/cgroup/system.slice/docker-${Id}.scope`);
    return groups;
  }
  throw new Error("The services did not start");
}

export class Kernel {
  disk = readFileSync("/sys/block/vdb/dev", "utf8").trim();

  constructor(groups) {
    this.groups = groups;
  }

  write(service, file, value) {
    for (const group of this.groups[service]) writeFileSync(`${group}/${file}`, String(value));
  }

  read = (service, file) => this.groups[service].map((group) => readFileSync(`${group}/${file}`, "utf8").trim());

  /** Batch work is frozen between its scenes, so that it comes and goes at once. */
  run = (service, isOn) => this.write(service, "cgroup.freeze", Number(!isOn));

  /** Gives each service its part of `setting`, and the usual values for the rest. */
  fix(setting = {}) {
    for (const service of Object.keys(this.groups)) {
      const { idle, weight = 100, cpus = "0-1", writeBps = "max" } = setting[service] ?? {};
      this.write(service, "cpu.idle", 0);
      this.write(service, idle ? "cpu.idle" : "cpu.weight", idle ? 1 : weight);
      this.write(service, "cpuset.cpus", cpus);
      this.write(service, "io.max", `${this.disk} wbps=${writeBps}`);
    }
  }

  /** What is not as usual, in words. */
  unusual() {
    const usual = { "cpu.weight": "100", "cpuset.cpus": "0-1", "io.max": "" };
    return Object.keys(this.groups).flatMap((service) =>
      Object.entries(usual).flatMap(([file, value]) => {
        const found = this.read(service, file).filter((each) => each !== value);
        return found.length > 0 ? `${service} ${file} ${found.join(",")}` : [];
      }),
    );
  }

  counter(service, file, pattern) {
    const figures = this.read(service, file).flatMap((text) => [...text.matchAll(pattern)]);
    return figures.reduce((total, [, figure]) => total + Number(figure), 0);
  }

  cpuSeconds = (service) => this.counter(service, "cpu.stat", /usage_usec (\d+)/g) / 1e6;
  waitedSeconds = (service) => this.counter(service, "cpu.pressure", /some .*total=(\d+)/g) / 1e6;
  bytesWritten = (service) => this.counter(service, "io.stat", /wbytes=(\d+)/g);
}
