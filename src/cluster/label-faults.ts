import { groupBy } from "../base/collections.js";
import { nameList, shellWord, suggestion } from "../base/text.js";
import { expectation, isReadable, type LabelName, READERS, unquoted } from "./label-values.js";
import { groupsOf, isKeyOf, label, labelList, NODE_LABELS, SERVICE_LABELS } from "./labels.js";
import type { Labels, Service, Snapshot } from "./snapshot.js";
import { PAUSED_LABEL, RETURNING_LABEL, TARGET_LABEL } from "./specs.js";

/** "The label LABEL on OWNER FAULT". `key` is given where `swarmopt set` can cure it. */
type Fault = { owner: string; label: string; fault: string; key?: LabelName };

function* faultsOf(owner: string, labels: Labels, kind: "service" | "node"): Generator<Fault> {
  const [names, others] = kind === "service" ? [SERVICE_LABELS, NODE_LABELS] : [NODE_LABELS, SERVICE_LABELS];
  for (const [key, raw] of Object.entries(labels)) {
    if (!/^\s*swarmopt\./i.test(key) || [PAUSED_LABEL, RETURNING_LABEL, TARGET_LABEL].includes(key)) continue;
    const name = names.find((known) => isKeyOf(known, key));
    if (name === undefined) {
      const hint = others.some((other) => isKeyOf(other, key))
        ? ` It is a label of ${kind === "service" ? "nodes" : "services"}.`
        : suggestion(
            key.trim().toLowerCase(),
            names.map((known) => `swarmopt.${known}`),
          );
      yield { owner, label: key, fault: `has no effect.${hint}` };
      continue;
    }
    const [text, counted] = [unquoted(raw), label({ labels }, name)!];
    const at = { owner, label: `${key}=${text.slice(0, 40)}`, key: kind === "service" ? name : undefined };
    if (text.toLowerCase() !== counted.toLowerCase())
      yield { ...at, fault: `has no effect: the same key, in other letter case, says ${counted.slice(0, 40)}.` };
    else if (!isReadable(name, text))
      yield { ...at, fault: `cannot be read, so it ${READERS[name].otherwise}: ${expectation(name, text)}.` };
  }
}

/** A config rule gives one list to many services, so a mount is missed only if none of them has it. */
function missingMounts(services: readonly Service[]): Fault[] {
  const path = (text = ""): string => text.replace(/(?<=.)\/$/, "");
  const asked = services.flatMap((service) => labelList(service, "ignore-mounts").map((entry) => ({ entry, service })));
  return [...groupBy(asked, ({ entry }) => path(entry))].flatMap(([entry, askers]) => {
    const mayHave = ({ inspected, mounts }: Service): boolean =>
      !inspected || mounts.some(({ source, target }) => path(source) === entry || path(target) === entry);
    if (askers.some(({ service }) => mayHave(service))) return [];
    const fault = `names ${entry.slice(0, 80)}, which is neither the source nor the target of a mount.`;
    return askers.map(({ service }): Fault => ({
      owner: service.name,
      label: "swarmopt.ignore-mounts",
      fault,
      key: "ignore-mounts",
    }));
  });
}

/** `apart=db` reads as if it named a service, but names a group, which does nothing while it has one member. */
function groupsOfOne(services: readonly Service[]): Fault[] {
  const named = new Map(services.map((service) => [service.name.toLowerCase(), service]));
  return (["together", "apart"] as const).flatMap((kind) => {
    const members = services.flatMap((service) => groupsOf(service, kind).map((group) => ({ group, service })));
    return [...groupBy(members, ({ group }) => group)].flatMap(([group, [first, second]]) => {
      const meant = named.get(group);
      if (!meant || second || meant === first!.service) return [];
      const joined = shellWord(`${kind}=${[...labelList(meant, kind), group].join()}`);
      const fault = `has no effect: it names a group, and no other service is in it. Run \`swarmopt set ${shellWord(meant.name)} ${joined}\`.`;
      return { owner: first!.service.name, label: `swarmopt.${kind}=${group}`, fault };
    });
  });
}

/** A label that does not do what its owner meant, which they should hear before the service moves. `only` is a service. */
export function labelFaults({ nodes, services }: Pick<Snapshot, "nodes" | "services">, only?: string): string[] {
  const faults = [
    ...nodes.flatMap(({ hostname, labels }) => [...faultsOf(hostname, labels, "node")]),
    ...[
      ...services.flatMap(({ name, labels }) => [...faultsOf(name, labels, "service")]),
      ...missingMounts(services),
      ...groupsOfOne(services),
    ].filter(({ owner }) => only === undefined || owner === only),
  ];
  return [...groupBy(faults, (each) => JSON.stringify([each.label, each.fault, each.key])).values()].map((alike) => {
    const { label: text, fault, key, owner } = alike[0]!;
    const cure = key && ` Run \`swarmopt set ${alike.length > 1 ? "SERVICE" : shellWord(owner)} ${key}=VALUE\`.`;
    return `The label ${text} on ${nameList(alike.map((each) => each.owner))} ${fault}${cure ?? ""}`;
  });
}
