import { HOT } from "../cluster/eligibility.js";
import { bindingMounts, dataPin, keepsData } from "../cluster/pins.js";
import type { Service } from "../cluster/snapshot.js";
import type { Pending } from "../planners/explain/fit.js";
import type { Scheduler } from "../planners/explain/scheduler.js";
import { type Casualty, type Cause, type Domain, type Loss, lossOf } from "../planners/explain/survival.js";
import { type Landing, landingOf } from "./landing.js";

export type ServiceLoss = Pick<Casualty, "outcome" | "lost" | "left" | "cause"> & {
  service: string;
  missing: Pending;
  /** Whether the lost nodes hold data of its own. */
  localData: boolean;
  reason?: string;
};

export type LossReport = Pick<Loss, "place" | "kind" | "keepsQuorum" | "fit"> &
  Omit<Landing, "isMeasured"> & {
    nodes: string[];
    /** Whether every service would run as before, with its data, and no node be overloaded. */
    survives: "yes" | "maybe" | "no";
    load: "fits" | "hot" | "may-overload" | "overloads" | "unknown";
    services: ServiceLoss[];
  };

export function dataOf(service: Service): string {
  return bindingMounts(service)
    .flatMap((mount) => dataPin(service, mount)?.reason ?? [])
    .join(", ");
}

function reasonOf(scheduler: Scheduler, loss: Loss, { service, outcome, cause }: Casualty): string | undefined {
  if (outcome === "without-data") return `it leaves behind its ${dataOf(service)}`;
  if (outcome === "stops" || cause === undefined) return undefined;
  const reasons: Record<Cause, () => string> = {
    quorum: () => "too few managers are left to restart it",
    global: () => "it is a global service, and runs nowhere else",
    "restart-policy": () =>
      service.restartCondition === "none"
        ? "its restart condition is none"
        : `it may have used up its restart attempts (max_attempts ${service.restartMaxAttempts})`,
    "no-room": () => scheduler.limits(service, new Set(loss.members.map(({ id }) => id))),
    order: () => "it fits alone, but the other lost tasks may take its room first",
    path: () => "no agent has confirmed its mounted paths on the nodes that have room",
  };
  return reasons[cause]();
}

function loadOf({ isMeasured, peaks }: Landing): LossReport["load"] {
  if (!peaks) return isMeasured ? "fits" : "unknown";
  const highest = (which: "usual" | "worst"): number => Math.max(peaks.cpu[which], peaks.memory[which]);
  if (highest("worst") > 1) return highest("usual") > 1 ? "overloads" : "may-overload";
  return highest("worst") > HOT ? "hot" : "fits";
}

export function reportLoss(scheduler: Scheduler, domain: Domain): LossReport {
  const loss = lossOf(scheduler, domain);
  const { place, kind, members, keepsQuorum, fit, casualties } = loss;
  const landing = landingOf(scheduler, loss);
  const load = loadOf(landing);
  const has = (...outcomes: Casualty["outcome"][]): boolean =>
    casualties.some(({ outcome }) => outcomes.includes(outcome));
  const fails = fit === "no" || load === "overloads" || has("down", "without-data", "short");
  const mayFail = load === "may-overload" || has("may-be-down", "may-be-short");
  const services = casualties.map((casualty): ServiceLoss => {
    const { service, outcome, lost, left, missing, cause } = casualty;
    const reason = reasonOf(scheduler, loss, casualty);
    return { service: service.name, outcome, lost, left, missing, localData: keepsData(service), cause, reason };
  });
  const { orders, ordersThatFit, peaks } = landing;
  return {
    place,
    kind,
    nodes: members.map(({ id }) => id),
    survives: fails ? "no" : mayFail ? "maybe" : "yes",
    keepsQuorum,
    fit,
    orders,
    ordersThatFit: keepsQuorum ? ordersThatFit : 0,
    load,
    peaks,
    services,
  };
}
