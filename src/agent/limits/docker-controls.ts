import { UserError } from "../../base/errors.js";
import { formatCpuList } from "../../cluster/cpu-list.js";
import { CPU_WEIGHT, type LimitKind, type LimitValue } from "../../cluster/limits.js";
import type { DockerClient } from "../../docker/client.js";
import { readCpuSettings, updateCpuSettings } from "../../docker/local-limits.js";
import { type Control, type Controls, sharesOf, weightOf } from "./control.js";

type Container = { client: DockerClient; id: string };

function update({ client, id }: Container, kind: LimitKind, value: LimitValue): Promise<void> {
  const settings = kind === "cpuset" ? { CpusetCpus: String(value) } : { CpuShares: sharesOf(value) };
  return updateCpuSettings(client, id, settings);
}

/**
 * Sets cpuset and weight through Docker, so that `docker inspect` and systemd agree with the kernel, and then in the
 * file if the kernel shows anything else: runtimes differ in how they turn shares into a weight, and a proxy may forbid
 * the call. Memory and disk rates are files alone: Docker cannot take the first away again, and ignores the second.
 */
export function throughDocker(container: Container, kernel: Controls): Controls {
  const preferDocker = (kind: LimitKind, file: Control): Control => ({
    ...file,
    async write(value) {
      await update(container, kind, value).catch(() => {});
      if ((await file.read()) !== value) await file.write(value);
    },
  });
  return (kind) =>
    kernel(kind).map((file) => (kind === "cpuset" || kind === "cpuWeight" ? preferDocker(kind, file) : file));
}

/** All that can be done for a container whose cgroup is out of sight. */
export function dockerControls(container: Container, cpuCount: number): Controls {
  const { client, id } = container;
  // Docker takes "" for "unchanged", so going back to no cpuset means naming every CPU.
  const allCpus = formatCpuList(Array.from({ length: cpuCount }, (_, cpu) => cpu));
  const control = (kind: LimitKind, initial: LimitValue, read: Control["read"]): Control => ({
    key: kind,
    initial,
    read,
    write: (value) => update(container, kind, value),
    caveat: "read back from Docker, since the cgroups are out of sight",
  });
  const cpuset = async (): Promise<string> => (await readCpuSettings(client, id)).CpusetCpus || allCpus;
  const weight = async (): Promise<number> =>
    weightOf((await readCpuSettings(client, id)).CpuShares) || CPU_WEIGHT.usual;
  return (kind) => {
    if (kind === "cpuset") return [control(kind, allCpus, cpuset)];
    if (kind === "cpuWeight")
      return [{ ...control(kind, CPU_WEIGHT.usual, weight), settle: (value) => weightOf(sharesOf(value)) }];
    throw new UserError("the node's cgroups are out of sight. In a container, mount them and set agent.hostRoot");
  };
}
