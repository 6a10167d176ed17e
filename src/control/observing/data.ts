import { sum } from "../../base/collections.js";
import { nameList, shellWord } from "../../base/text.js";
import type { Blocker } from "../../cluster/blocker.js";
import { bindingMounts, carriedSource, movesWithData } from "../../cluster/pins.js";
import type { Service, Snapshot } from "../../cluster/snapshot.js";
import type { Swarm } from "../../cluster/swarm.js";
import { reaches } from "../data/holdings.js";
import { type DataRecord, keptOf, readDataRecord } from "../data/record.js";

function withData(service: Service, { services }: Snapshot, record: DataRecord): Service {
  const sources = [...new Set(bindingMounts(service).flatMap((mount) => carriedSource(service, mount) ?? []))];
  const sizes = sources.map((source) => keptOf(record, source)?.bytes);
  const sharers = services.filter(
    (other) => other !== service && other.mounts.some((mount) => sources.some((source) => reaches(mount, source))),
  );
  const shared: Blocker = {
    code: "data",
    reason: `shares its data with ${nameList(sharers.map(({ name }) => name))}, and plans move one service at a time`,
    remedy: `swarmopt move ${shellWord(service.name)} --from NODE --to NODE --with-data`,
  };
  return {
    ...service,
    dataBytes: sizes.every((bytes) => bytes !== undefined) ? sum(sizes) : undefined,
    holds: sharers.length > 0 ? [...service.holds, shared] : service.holds,
    // Those bar the writes to nodes by which other moves are steered.
    barredFrom: undefined,
    barredTo: undefined,
  };
}

/** Gives each service that may move with its data the size of that, and holds those that share it. */
export async function withDataFacts(swarm: Swarm, snapshot: Snapshot): Promise<Snapshot> {
  if (!snapshot.services.some(movesWithData)) return snapshot;
  const record = await readDataRecord(swarm);
  const services = snapshot.services.map((service) =>
    movesWithData(service) ? withData(service, snapshot, record) : service,
  );
  return { ...snapshot, services };
}
