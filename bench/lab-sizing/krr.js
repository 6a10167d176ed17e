import { percentile } from "../../dist/base/collections.js";
import { unpack } from "../../dist/store/packing.js";
import { Store } from "../../dist/store/store.js";

const MIB = 1024 ** 2;

/**
 * Robusta KRR's rule in its best form: with its floors of 100 MiB and 0.01 cores and its optional answer to an OOM kill,
 * on every sample of the working set that our agent took. Its memory request equals its limit.
 */
export function krrAdvice(dataDir, service) {
  return Store.using(dataDir, "read", ({ database, oomKills }) => {
    const series = database.prepare("SELECT id FROM series WHERE service = ?").pluck().get(service);
    const rows = database.prepare("SELECT tasks FROM samples").pluck().all();
    const usages = rows.flatMap((tasks) => unpack(tasks).get(series) ?? []);
    const killedAt = oomKills.between(0, Date.now()).flatMap((kill) => (kill.service === service && kill.limit) || []);
    const bytes = Math.max(
      100 * MIB,
      ...usages.map(({ memory }) => 1.15 * memory),
      ...killedAt.map((limit) => 1.25 * limit),
    );
    const cores = percentile(
      usages.map(({ cpu }) => cpu),
      95,
    );
    return { cpu: Math.max(0.01, Math.ceil(cores * 100) / 100), memory: Math.ceil(bytes / MIB) * MIB };
  });
}
