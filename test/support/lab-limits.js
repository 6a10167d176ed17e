import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "./lab.js";

/** What the kernel holds for a lab's tasks, by code that shares nothing with the product. */

/** The id of the container of a service's task on node `n`, once one runs. */
export function taskContainer(lab, n, service) {
  const filters = encodeURIComponent(JSON.stringify({ label: [`com.docker.swarm.service.name=${service}`] }));
  return waitFor(
    `a task of ${service}`,
    async () => (await lab.api(n, "GET", `/containers/json?filters=${filters}`))[0]?.Id,
  );
}

export function isUnified(lab) {
  return existsSync(join(lab.cgroup(1, "memory"), "cgroup.controllers"));
}

export function readGroupFile(lab, n, container, controller, name) {
  return readFileSync(join(lab.cgroup(n, controller), "docker", container, name), "utf8").trim();
}

/** Weight is on cgroup v2's scale, and 0 is no limit. */
export function kernelLimits(lab, n, container) {
  const read = (controller, name) => readGroupFile(lab, n, container, controller, name);
  // The kernel of test/lab/modern-vm lacks some controllers.
  const readIfThere = (controller, name) =>
    existsSync(join(lab.cgroup(n, controller), "docker", container, name)) ? read(controller, name) : "";
  if (isUnified(lab))
    return {
      cpuset: readIfThere("cpuset", "cpuset.cpus.effective"),
      weight: Number(read("cpu", "cpu.weight")),
      memory: Number(read("memory", "memory.low")),
      writeBps: Number(/wbps=(\d+)/.exec(readIfThere("io", "io.max"))?.[1] ?? 0),
    };
  const soft = Number(read("memory", "memory.soft_limit_in_bytes"));
  return {
    cpuset: read("cpuset", "cpuset.cpus"),
    weight: Number(read("cpu", "cpu.shares")) / 10.24,
    memory: soft < 2 ** 62 ? soft : 0,
    writeBps: Number(/ (\d+)/.exec(read("blkio", "blkio.throttle.write_bps_device"))?.[1] ?? 0),
  };
}

/** Bytes a second that `dd` writes with direct I/O in a container, by the container's own clock. */
export async function writeRate(lab, n, container, mebibytes) {
  const write = `dd if=/dev/zero of=/tmp/written bs=256k count=${mebibytes * 4} oflag=direct 2>/dev/null`;
  const clock = "cut -d' ' -f1 /proc/uptime";
  const times = await lab.docker(n, "exec", container, "sh", "-c", `${clock} && ${write} && ${clock}`);
  const [start, end] = times.split("\n").map(Number);
  return (mebibytes * 1024 ** 2) / (end - start);
}
