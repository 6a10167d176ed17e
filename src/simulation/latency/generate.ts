import type { Random } from "../../base/random.js";
import { scenarioOf, type Sizing, type Tenant } from "./scenario.js";
import { routeOf, serviceModel, type Call, type Scenario, type ServiceModel } from "./world.js";

const MOST_CALLS = 60;

/** Even on a logarithmic scale. */
export function between(random: Random, low: number, high: number): number {
  return low * (high / low) ** random.next();
}

function around(random: Random, median: number, spread: number): number {
  return median * Math.exp(spread * random.normal());
}

/** The needs that a trace does not show. Most services never touch the disk. */
export function hiddenNeeds(random: Random): Partial<ServiceModel> {
  const memory = around(random, 2e8, 0.8);
  return {
    diskBytes: random.next() < 0.3 ? around(random, 2e4, 1) : 0,
    memory,
    memoryPerRate: memory * between(random, 1e-5, 5e-4),
    memorySensitivity: between(random, 0.02, 0.2),
  };
}

/** Each function service hangs under an earlier service, so calls never loop. */
function generateRequests(random: Random, names: readonly string[], apis: number): Call[] {
  const callees = names.map((): number[] => []);
  for (let service = apis; service < names.length; service++)
    do callees[Math.floor(service * random.next() ** 2)]!.push(service);
    while (random.next() < 0.3);
  const reach = between(random, 0.5, 1);
  return Array.from({ length: apis + random.below(5) }, (_, kind) => {
    let calls = 0;
    const visit = (service: number): Call => ({
      service: names[service]!,
      calls: callees[service]!.flatMap((callee) => {
        const times = random.next() > reach ? 0 : random.next() < 0.15 ? 2 + random.below(5) : 1;
        return Array.from({ length: times }, () => (calls++ < MOST_CALLS ? [visit(callee)] : [])).flat();
      }),
    });
    return visit(kind % apis);
  });
}

/** A level that wanders, swings, and now and then jumps. */
function generatePattern(random: Random, intervals: number): number[] {
  const [jitter, swing, period] = [between(random, 0.01, 0.15), random.next() * 0.7, between(random, 15, 150)];
  const phase = random.next() * period;
  let level = 0;
  return Array.from({ length: intervals }, (_, interval) => {
    level = 0.9 * level + (random.next() < 0.05 ? 0.4 : jitter) * random.normal();
    return Math.exp(level + swing * Math.sin((2 * Math.PI * (interval + phase)) / period));
  });
}

/** Spreads a pattern over routes, in a mix that drifts about `popularity`. */
export function mixedLoad(random: Random, pattern: readonly number[], popularity: readonly number[]): number[][] {
  let drifts = popularity.map(() => 0.2 * random.normal());
  return pattern.map((level) => {
    drifts = drifts.map((drift) => 0.97 * drift + 0.05 * random.normal());
    return popularity.map((usual, route) => level * usual * Math.exp(drifts[route]!));
  });
}

export function generateTenant(random: Random, name: string, size: number, intervals: number): Tenant {
  const [cpuTime, fixedPart, spread] = [between(random, 0.3, 10), between(random, 0.05, 2), between(random, 0.5, 1.6)];
  const services = Array.from({ length: size }, (_, index) =>
    serviceModel(`${name}_${index}`, {
      cpuTime: around(random, cpuTime, spread),
      fixedTime: around(random, cpuTime * fixedPart, spread),
      variability: random.next() < 0.7 ? 1 : 1.5 * random.next(),
      ...hiddenNeeds(random),
    }),
  );
  const apis = random.next() < 0.6 ? 1 : 1 + random.below(Math.ceil(size / 5));
  const names = services.map((service) => service.name);
  const routes = generateRequests(random, names, apis).map((call) => routeOf(call, services));
  const popularity = routes.map(() => around(random, 1, 1));
  return {
    name,
    services,
    routes,
    traced: random.next() < 0.9,
    load: mixedLoad(random, generatePattern(random, intervals), popularity),
    size: around(random, Math.sqrt(size), 0.6),
    leeway: random.next() < 0.85 ? between(random, 0.6, 3) : between(random, 3, 15),
  };
}

function generateHog(random: Random): Sizing["hogs"][number] {
  const appetite = between(random, 0.1, 2);
  return random.next() < 0.6 ? { cpu: appetite, disk: 0 } : { cpu: between(random, 0.005, 0.05), disk: appetite };
}

/** A random cluster: one to six applications of 2 to 32 services, in a third of cases beside batch jobs. */
export function generateScenario(random: Random, intervals: number): Scenario {
  const sizes = Array.from({ length: 1 + random.below(6) }, () => Math.round(between(random, 2, 32)));
  const tenants = sizes.map((size, index) => generateTenant(random, `app${index}`, size, intervals));
  const hogs = Array.from({ length: random.next() < 1 / 3 ? 1 + random.below(3) : 0 }, () => generateHog(random));
  const services = sizes.reduce((total, size) => total + size);
  const busiest = hogs.length > 0 ? 0.6 : 0.85;
  return scenarioOf(tenants, {
    cores: Math.max(1, services * between(random, 0.1, 1.5)),
    utilisation: {
      cpu: 0.08 + (busiest - 0.08) * Math.sqrt(random.next()),
      memory: between(random, 0.3, 0.85),
      disk: between(random, 0.1, busiest),
    },
    hogs,
  });
}
