import { UserError } from "../../base/errors.js";
import { formatCpuList } from "../../cluster/cpu-list.js";
import { CPU_WEIGHT, type LimitKind, type LimitValue } from "../../cluster/limits.js";
import type { DockerClient } from "../../docker/client.js";
import { type CpuSettings, readCpuSettings, updateCpuSettings } from "../../docker/local-limits.js";
import type { Control, Controls } from "./control.js";
import type { Scale } from "./cpu-shares.js";

type Container = { client: DockerClient; id: string };

/**
 * Sets cpuset and weight through Docker, so that `docker inspect` and systemd agree with the kernel: at each reload,
 * systemd writes again what the runtime told it. The file is written only if the kernel still shows anything else, as
 * when a proxy forbids the call. Memory and disk rates are files alone: Docker cannot take the first away again, and
 * ignores the second.
 */
export function throughDocker({ client, id }: Container, kernel: Controls, scales: readonly Scale[]): Controls {
  const updatesFor = (kind: LimitKind, value: LimitValue): Partial<CpuSettings>[] =>
    kind === "cpuset"
      ? [{ CpusetCpus: String(value) }]
      : scales.map(({ sharesOf }) => ({ CpuShares: sharesOf(value) }));
  const preferDocker = (kind: LimitKind, file: Control): Control => ({
    ...file,
    async write(value) {
      for (const update of updatesFor(kind, value)) {
        await updateCpuSettings(client, id, update).catch(() => {});
        if ((await file.read()) === value) return;
      }
      await file.write(value);
    },
  });
  return (kind) =>
    kernel(kind).map((file) => (kind === "cpuset" || kind === "cpuWeight" ? preferDocker(kind, file) : file));
}

/** All that can be done for a container whose cgroup is out of sight. A weight needs the runtime's `scale`. */
export function dockerControls({ client, id }: Container, cpuCount: number, scale: Scale | undefined): Controls {
  const caveat = "read back from Docker, since the cgroups are out of sight";
  // Docker takes "" for "unchanged", so going back to no cpuset means naming every CPU.
  const allCpus = formatCpuList(Array.from({ length: cpuCount }, (_, cpu) => cpu));
  const cpuset: Control = {
    key: "cpuset",
    initial: allCpus,
    read: async () => (await readCpuSettings(client, id)).CpusetCpus || allCpus,
    write: (list) => updateCpuSettings(client, id, { CpusetCpus: String(list) }),
    caveat,
  };
  const weight = ({ sharesOf, weightOf }: Scale): Control => ({
    key: "cpuWeight",
    initial: CPU_WEIGHT.usual,
    async read() {
      const { CpuShares } = await readCpuSettings(client, id);
      return CpuShares === 0 ? CPU_WEIGHT.usual : weightOf(CpuShares);
    },
    write: (value) => updateCpuSettings(client, id, { CpuShares: sharesOf(value) }),
    settle: (value) => weightOf(sharesOf(value)),
    caveat,
  });
  return (kind) => {
    if (kind === "cpuset") return [cpuset];
    if (kind === "cpuWeight" && scale) return [weight(scale)];
    throw new UserError("the node's cgroups are out of sight. In a container, mount them and set agent.hostRoot");
  };
}
