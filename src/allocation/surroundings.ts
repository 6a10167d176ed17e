import { groupBy, mean, sum } from "../base/collections.js";
import { servicesOf } from "../cluster/application.js";
import type { NodeLoad, Observation, ObservedApplication, Tenant } from "./types.js";

/** What a service uses, and what goes on beside it: a mean over its nodes. Shares are of a node's cores. */
export type Surroundings = {
  tasks: number;
  cpu: number;
  disk: number;
  waiting?: number;
  cores: number;
  busy: number;
  /** The share that protected services of other applications use. */
  rivals: number;
  /** The share that services without a target use. */
  unprotected: number;
  /** Bytes a second that other applications move. */
  othersDisk: number;
  /** The rivals' mean urgency, weighted by their use. */
  rivalUrgency: number;
};

export const NOT_RUNNING: Surroundings = {
  tasks: 1,
  cpu: 0,
  disk: 0,
  cores: 1,
  busy: 0,
  rivals: 0,
  unprotected: 0,
  othersDisk: 0,
  rivalUrgency: 0,
};

/** A measurement that is negative, absurd or not a number counts as none. */
export function measured(value: number | undefined): number {
  return value !== undefined && value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : 0;
}

type Placed = Surroundings & { service: string };

/** By service name. `urgency` says how little room each application's goal leaves it. */
export function surroundingsOf(
  { applications, nodes, targets }: Observation,
  urgency: (application: ObservedApplication, cpu: number) => number,
): Map<string, Surroundings> {
  const homes = new Map(applications.flatMap((each) => servicesOf(each).map((service) => [service, each] as const)));
  const homeOf = ({ service }: Tenant): ObservedApplication | undefined => homes.get(service);
  const cpuOf = (tenants: readonly Tenant[]): number => sum(tenants.map(({ cpu }) => measured(cpu)));
  const everywhere = groupBy(
    nodes.flatMap(({ tenants }) => tenants),
    homeOf,
  );
  const urgencies = new Map(applications.map((each) => [each, urgency(each, cpuOf(everywhere.get(each) ?? []))]));

  const placedOn = ({ cores, cpu, tenants }: NodeLoad): Placed[] => {
    const parts = [...groupBy(tenants, homeOf)].map(([home, members]) => {
      const guarded = cpuOf(members.filter(({ service }) => targets.has(service)));
      const disk = sum(members.map((member) => measured(member.disk)));
      return { home, members, guarded, disk, urgent: guarded * (home ? urgencies.get(home)! : 0) };
    });
    const total = (figure: "guarded" | "disk" | "urgent"): number => sum(parts.map((part) => part[figure]));
    const all = { guarded: total("guarded"), disk: total("disk"), urgent: total("urgent") };
    const share = (used: number): number => Math.min(1, measured(used / cores));
    const node = { cores: measured(cores), busy: share(cpu), unprotected: share(cpuOf(tenants) - all.guarded) };
    return parts.flatMap(({ home, members, ...own }) => {
      const rivals = all.guarded - own.guarded;
      const beside = {
        ...node,
        rivals: share(rivals),
        othersDisk: measured(all.disk - own.disk),
        rivalUrgency: rivals > 1e-6 ? (all.urgent - own.urgent) / rivals : 0,
      };
      return home ? members.map((member) => ({ ...member, ...beside })) : [];
    });
  };

  const entries = [...groupBy(nodes.flatMap(placedOn), ({ service }) => service)].map(([service, places]) => {
    const total = (figure: "tasks" | "cpu" | "disk"): number => sum(places.map((place) => measured(place[figure])));
    const typical = (figure: Exclude<keyof Surroundings, "waiting">): number =>
      mean(places.map((place) => place[figure]));
    const waits = places.flatMap(({ waiting }) => (waiting === undefined ? [] : Math.min(1, measured(waiting))));
    const surroundings: Surroundings = {
      tasks: Math.max(1, total("tasks")),
      cpu: total("cpu"),
      disk: total("disk"),
      waiting: waits.length > 0 ? mean(waits) : undefined,
      cores: typical("cores"),
      busy: typical("busy"),
      rivals: typical("rivals"),
      unprotected: typical("unprotected"),
      othersDisk: typical("othersDisk"),
      rivalUrgency: typical("rivalUrgency"),
    };
    return [service, surroundings] as const;
  });
  return new Map(entries);
}
