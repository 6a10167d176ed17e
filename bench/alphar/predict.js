import { meanResponse, responsePercentile } from "../../dist/simulation/latency/distribution.js";
import { responsesOf, useOf } from "../../dist/simulation/latency/performance.js";
import { share } from "../../dist/simulation/latency/sharing.js";
import { momentOf, routeOf, serviceModel } from "../../dist/simulation/latency/world.js";

/** The response times, in milliseconds, and each service's cores in use. Every service must be in one pool. */
export function predict({ services, requests }, pools) {
  const models = Object.entries(services).map(([name, given]) => serviceModel(name, given));
  const routes = requests.map(({ call }) => routeOf(call, models));
  const application = { name: "described", services: models, routes, slo: 1, traced: true };
  const world = { applications: [application], budget: { cpu: 0, memory: 0, disk: 0 } };
  const moment = momentOf(world, [requests.map(({ perSecond }) => perSecond)]);

  const granted = new Map();
  for (const { cpu, disk = 1e15, weights } of pools) {
    const members = moment.stations.filter(({ model }) => Object.hasOwn(weights, model.name));
    const shares = members.map(({ model }) => ({ cpu: weights[model.name], memory: 1, disk: 1 }));
    share(members, { cpu, memory: 1e15, disk }, shares).forEach((grant, at) =>
      granted.set(members[at].model.name, members.length > 1 ? grant : { ...grant, crowding: 0 }),
    );
  }
  const grants = models.map(({ name }) => {
    const grant = granted.get(name);
    if (!grant) throw new RangeError(`${name} is in no pool`);
    return grant;
  });
  const responses = responsesOf(moment, grants);
  const cpu = moment.stations.map((station, at) => [station.model.name, useOf(station, grants[at]).cpu]);
  return { mean: meanResponse(responses), p95: responsePercentile(responses, 95), cpu: Object.fromEntries(cpu) };
}
