import { sum } from "../base/collections.js";
import type { ContainerStats } from "../docker/local-stats.js";
import type { BlockDevices } from "./block-devices.js";
import type { Counters } from "./counters.js";
import { workingSet } from "./memory-reading.js";

/**
 * A `docker stats` answer as counters, or undefined for a stopped container, which answers with empty figures.
 * Rates are taken over the engine's own timestamps: `system_cpu_usage` leaves out stolen time, and Windows has none.
 */
export function countersFromStats(stats: ContainerStats, devices?: BlockDevices): Counters | undefined {
  const at = Date.parse(stats.read);
  const cpuTime = stats.cpu_stats?.cpu_usage?.total_usage;
  if (!(at > 0) || !cpuTime) return undefined;
  const windows = (stats.num_procs ?? 0) > 0;
  const memory = stats.memory_stats;
  const inactive = memory?.stats?.total_inactive_file ?? memory?.stats?.inactive_file ?? 0;
  const transfers = stats.blkio_stats?.io_service_bytes_recursive ?? [];
  const transferred = (op: string): number => {
    const own = transfers
      .filter((entry) => entry.op.toLowerCase() === op)
      .map(({ major, minor, value }) => ({ device: `${major}:${minor}`, bytes: value }));
    return devices ? devices.total(own) : sum(own.map(({ bytes }) => bytes));
  };
  const networks = Object.values(stats.networks ?? {});
  return {
    at,
    cpuSeconds: cpuTime / (windows ? 1e7 : 1e9),
    periods: stats.cpu_stats?.throttling_data?.periods ?? 0,
    throttledPeriods: stats.cpu_stats?.throttling_data?.throttled_periods ?? 0,
    memory: memory?.privateworkingset ?? workingSet(memory?.usage ?? 0, inactive),
    diskRead: stats.storage_stats?.read_size_bytes ?? transferred("read"),
    diskWrite: stats.storage_stats?.write_size_bytes ?? transferred("write"),
    networkIn: sum(networks.map((network) => network.rx_bytes ?? 0)),
    networkOut: sum(networks.map((network) => network.tx_bytes ?? 0)),
  };
}
