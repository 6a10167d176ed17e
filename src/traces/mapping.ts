import { groupBy, indexBy } from "../base/collections.js";
import { STACK_LABEL } from "../cluster/labels.js";
import type { Service } from "../cluster/snapshot.js";
import { displayName, folded, OVERFLOW, type Sender, senderOf, UNNAMED } from "./names.js";

export type NamedService = Pick<Service, "name" | "labels">;

/** `candidates` are the services that fit equally well, when there is no `service`. */
export type Match = { service?: string; stack?: string; candidates: string[] };
export type Mapper = (senderKey: string) => Match;

type Known = { name: string; stack: string | undefined; short: string };

function knownOf({ name, labels }: NamedService): Known {
  const stack = labels[STACK_LABEL];
  const hasPrefix = stack !== undefined && name.startsWith(`${stack}_`);
  return { name, stack, short: hasPrefix ? name.slice(stack.length + 1) : name };
}

function matchOf(fitting: readonly Known[]): Match {
  if (fitting.length === 1) return { service: fitting[0]!.name, stack: fitting[0]!.stack, candidates: [] };
  return { candidates: fitting.map(({ name }) => name).sort() };
}

function configured(names: Readonly<Record<string, string>>): (sender: Sender) => string | undefined {
  const byName = new Map(Object.entries(names).map(([name, service]) => [name.toLowerCase(), service]));
  return (sender) => byName.get(displayName(sender).toLowerCase()) ?? byName.get(sender.name.toLowerCase());
}

/** Maps senders to services by the config, then by their attributes, then by name. It never picks one of two. */
export function serviceMapper(services: readonly NamedService[], names: Readonly<Record<string, string>>): Mapper {
  const known = services.map(knownOf);
  const byName = indexBy(known, ({ name }) => name.toLowerCase());
  const byFullName = groupBy(known, ({ name }) => folded(name));
  const byShortName = groupBy(known, ({ short }) => folded(short));
  const stacks = new Set(known.map(({ stack }) => folded(stack ?? "")));
  const fromConfig = configured(names);

  const fitting = (sender: Sender): Known[] => {
    const stated = fromConfig(sender) ?? sender.service;
    if (stated !== "") return [byName.get(stated.toLowerCase()) ?? []].flat();
    if (sender.name === UNNAMED || sender.name === OVERFLOW) return [];
    const [name, namespace] = [folded(sender.name), folded(sender.namespace)];
    const exact = byName.get(sender.name.toLowerCase());
    const all = [...new Set([...(exact ? [exact] : (byFullName.get(name) ?? [])), ...(byShortName.get(name) ?? [])])];
    if (namespace === "") return all;
    if (stacks.has(namespace)) return all.filter(({ stack }) => folded(stack ?? "") === namespace);
    return byFullName.get(namespace + name) ?? all;
  };
  return (key) => matchOf(fitting(senderOf(key)));
}

/** Without a swarm to ask, every name stands for itself. */
export function plainMapper(names: Readonly<Record<string, string>>): Mapper {
  const fromConfig = configured(names);
  return (key) => {
    const sender = senderOf(key);
    return { service: fromConfig(sender) ?? (sender.service || displayName(sender)), candidates: [] };
  };
}
