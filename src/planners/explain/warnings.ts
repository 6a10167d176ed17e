import { groupBy } from "../../base/collections.js";
import { nameList } from "../../base/text.js";
import { formatBytes, formatDuration } from "../../base/units.js";
import { roughDowntime } from "../../cluster/downtime.js";
import { labelFaults } from "../../cluster/label-faults.js";
import { groupsOf } from "../../cluster/labels.js";
import { BY_DIGEST, imageVerdict, whyImageIsUnknown } from "../../cluster/likeness.js";
import type { Placement } from "../../cluster/placement.js";
import type { Move } from "../../cluster/plan.js";
import { LINGERING, outrunsItsProxy } from "../../cluster/polling-proxy.js";
import type { Snapshot } from "../../cluster/snapshot.js";

/** Where traffic could not be counted, and why. */
export function trafficWarnings({ nodes }: Snapshot): string[] {
  return [...groupBy(nodes, (node) => node.flowFault)].flatMap(([fault, affected]) =>
    fault === undefined
      ? []
      : `Traffic is not counted on ${nameList(affected.map((node) => node.hostname))}: ${fault}.`,
  );
}

/** swarmopt keeps `apart` services from meeting, but does not part those that Swarm has put together. */
function apartWarnings(placement: Placement): string[] {
  const members = placement.snapshot.services.flatMap((service) =>
    groupsOf(service, "apart").map((group) => ({ group, service })),
  );
  return [...groupBy(members, ({ group }) => group)].flatMap(([group, own]) => {
    const hosts = own.flatMap(({ service }) => [...placement.hosts(service.name).keys()]);
    const shared = [...groupBy(hosts, (id) => id)].flatMap(([id, all]) =>
      all.length > 1 ? placement.nodes.get(id)!.hostname : [],
    );
    return shared.length === 0
      ? []
      : `The apart group ${group} shares ${nameList(shared)} already. Plans only keep that from spreading: part them with \`swarmopt move\`.`;
  });
}

/** The moves that might change the running code. These are said even where no one is asked, before the move is made. */
export function imageWarnings({ services }: Placement, moves: readonly Move[]): string[] {
  const doubtful = moves.filter(({ service, to }) => imageVerdict(services.get(service) ?? {}, to) === "unknown");
  return [...new Set(doubtful.map(({ service }) => service))].map(
    (name) => `${name}: ${whyImageIsUnknown(services.get(name)!)}. To be sure, ${BY_DIGEST}.`,
  );
}

/** What the reader should know before applying the moves. */
export function warningsFor(placement: Placement, moves: readonly Move[]): string[] {
  const names = (wanted: (move: Move) => boolean): string[] => [
    ...new Set(moves.filter(wanted).map((move) => move.service)),
  ];
  const down = names((move) => move.method === "restart" && placement.replicas(move.service) === 1);
  const unchecked = names(
    (move) => move.method === "overlap" && placement.services.get(move.service)!.healthCheck === false,
  );
  const polled = names((move) => outrunsItsProxy(placement.services.get(move.service)!));
  const warnings = [...labelFaults(placement.snapshot), ...apartWarnings(placement)];
  if (down.length > 0) warnings.push(`Down briefly while it restarts on its new node: ${nameList(down)}.`);
  for (const name of names((move) => move.method === "with-data")) {
    const { dataBytes } = placement.services.get(name)!;
    const size =
      dataBytes === undefined ? "its data, of a size not yet measured," : `${formatBytes(dataBytes)} of data`;
    warnings.push(`${name} takes ${size} along, and is down for about ${formatDuration(roughDowntime(dataBytes))}.`);
  }
  if (unchecked.length > 0)
    warnings.push(
      `No health check, so the old task may stop before the new one can serve: ${nameList(unchecked)}. Give it a \`healthcheck\`.`,
    );
  warnings.push(...imageWarnings(placement, moves));
  const published = names(
    ({ service }) => placement.services.get(service)!.publishesPorts === true && !down.includes(service),
  );
  if (published.length > 0)
    warnings.push(
      `Connections that clients keep open to ${nameList(published)} break when the old task stops. To lose no request, have the server serve on after its stop signal and answer with \`Connection: close\`, for a \`stop_grace_period\` in which its clients can leave. If it cannot, and it needs no clean shutdown, have it end connections at some age, and give it \`stop_signal: SIGCONT\` and a \`stop_grace_period\` longer than that.`,
    );
  if (polled.length > 0)
    warnings.push(`Requests to ${nameList(polled)} will fail until Traefik next polls Swarm: ${LINGERING}.`);
  if (moves.length > 0)
    warnings.push("After a move, `docker service rollback` does nothing for that service: use `swarmopt rollback`.");
  return warnings;
}
