// The schemes that AlphaR's paper compares it with. They divide CPU as weights, which lend out what is idle. Each is
// also told which jobs are batch work, and puts them in the idle class with half of the disk.
import { groupBy, sum } from "../../dist/base/collections.js";
import { callsIn } from "../../dist/simulation/latency/generate.js";

const MEAN_WEIGHT = 1000;
/** The part of the weight that is split evenly, which keeps a lightly loaded service from crawling. */
const EVEN_PART = 0.12;

export const noLimits = () => () => ({});

/** `shares` are by service name, in any unit. */
function weighted({ machines, applications, batch }, shares) {
  const services = applications.flatMap((application) => application.services);
  const perTask = services.map(({ name, nodes }) => (shares.get(name) ?? 0) / nodes.length);
  const weightOf = (share) =>
    MEAN_WEIGHT * (EVEN_PART + ((1 - EVEN_PART) * share * services.length) / (sum(perTask) || 1));
  const held = { idle: true, writeBps: machines[0].disk.bytesPerSecond / 2 };
  return {
    fixed: new Map([
      ...services.map(({ name }, at) => [name, { cpuWeight: Math.min(10_000, weightOf(perTask[at])) }]),
      ...batch.map(({ name }) => [name, held]),
    ]),
  };
}

/** Use, raised by the queue: without that, a service that is held back would never be seen to need more. */
function loadsOf({ nodes }) {
  const tenants = groupBy(
    nodes.flatMap((node) => node.tenants),
    ({ service }) => service,
  );
  return new Map(
    [...tenants].map(([name, own]) => [name, sum(own.map(({ cpu, waiting }) => cpu * (1 + waiting / 2)))]),
  );
}

const fairSched = () => (_, scene) => weighted(scene, new Map());
const curSched = () => (observation, scene) => weighted(scene, loadsOf(observation));

function fullSched() {
  const accumulated = new Map();
  return (observation, scene) => {
    for (const [name, load] of loadsOf(observation))
      accumulated.set(name, ((accumulated.get(name) ?? load) + load) / 2);
    return weighted(scene, accumulated);
  };
}

/**
 * With exact profiles. A service that uses u cores of a share c takes s / (c - u) a call, so a weighted sum of such
 * times is least when spare cores go by the square root of weight times s, which `cost` gives.
 */
function profiled(cost) {
  return () => (_, scene) => {
    const profiles = scene.applications.flatMap(({ routes, goal }) => {
      const calls = routes.flatMap(({ call, perSecond }) => callsIn(call).map((each) => ({ ...each, perSecond })));
      const requests = sum(routes.map(({ perSecond }) => perSecond));
      return [...groupBy(calls, ({ service }) => service)].map(([name, own]) => {
        const use = sum(own.map(({ cpu, perSecond }) => cpu * perSecond)) / 1000;
        const need = Math.sqrt(cost({ use, calls: sum(own.map(({ perSecond }) => perSecond)), requests, goal }));
        return { name, use, need };
      });
    });
    const spare = Math.max(0, sum(scene.machines.map(({ cpus }) => cpus)) - sum(profiles.map(({ use }) => use)));
    const needs = sum(profiles.map(({ need }) => need));
    return weighted(scene, new Map(profiles.map(({ name, use, need }) => [name, use + (spare * need) / needs])));
  };
}

/** The paper's five, each made afresh for a run. */
export const BASELINES = {
  FairSched: fairSched,
  CurSched: curSched,
  FullSched: fullSched,
  PartProfile: profiled(({ use, calls }) => use / calls),
  FullProfile: profiled(({ use, requests, goal }) => use / (requests * goal)),
};
