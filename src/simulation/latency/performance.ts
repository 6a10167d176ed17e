import type { Resources } from "../../allocation/types.js";
import type { Responses } from "./distribution.js";
import { stay, varianceOf, type Stay } from "./queue.js";
import type { Moment, Station } from "./world.js";

/** What a service can count on. On shared cores its CPU time is stretched by `crowding` at least. */
export type Grant = Resources & { crowding?: number };

const LEAST_GRANT = 1e-9;

/** Collecting garbage and paging cost CPU, steeply more as memory falls to the working set and below. */
export function memorySlowdown({ model, calls }: Station, memory: number): number {
  const fullness = Math.min(5, (model.memory + calls * model.memoryPerRate) / Math.max(LEAST_GRANT, memory));
  return 1 + model.memorySensitivity * fullness * fullness * fullness * fullness;
}

export function cpuStay(station: Station, { cpu, memory, crowding = 0 }: Grant): Stay {
  const { cpuTime, threads, variability } = station.model;
  const work = cpuTime * memorySlowdown(station, memory);
  const own = stay(work, station.calls, Math.max(LEAST_GRANT, Math.min(cpu, threads)), variability);
  own.service = Math.max(own.service, work * crowding - own.wait);
  return own;
}

function diskStay({ model, calls }: Station, { disk }: Grant): Stay {
  return stay((1000 * model.diskBytes) / Math.max(LEAST_GRANT, disk), calls, 1, model.variability);
}

/** Milliseconds that one call spends in the service itself. */
export function ownTime(station: Station, grant: Grant): number {
  const cpu = cpuStay(station, grant);
  const disk = diskStay(station, grant);
  return station.model.fixedTime + cpu.service + cpu.wait + disk.service + disk.wait;
}

/** The part of its appetite that a batch job gets, of whichever resource holds it back. */
export function progress({ model: { appetite } }: Station, { cpu, disk }: Grant): number {
  return Math.min(1, appetite?.cpu ? cpu / appetite.cpu : 1, appetite?.disk ? disk / appetite.disk : 1);
}

/** Its part of its application's mean response time. A batch job's is its running time, with 1 for full speed. */
export function delay(station: Station, grant: Grant): number {
  if (station.model.appetite) return memorySlowdown(station, grant.memory) / Math.max(1e-6, progress(station, grant));
  return station.visits * ownTime(station, grant);
}

/** By application. */
export function meanTimes({ world, stations }: Moment, grants: readonly Grant[]): number[] {
  const times = world.applications.map(() => 0);
  stations.forEach((station, index) => (times[station.application]! += delay(station, grants[index]!)));
  return times;
}

/** What it really uses of a grant. */
export function useOf(station: Station, grant: Grant): Resources {
  const { model, calls } = station;
  const memory = Math.min(grant.memory, model.memory + calls * model.memoryPerRate);
  if (model.appetite) {
    const pace = progress(station, grant);
    return { cpu: model.appetite.cpu * pace, memory, disk: model.appetite.disk * pace };
  }
  const cpu = (calls * model.cpuTime * memorySlowdown(station, grant.memory)) / 1000;
  return { cpu: Math.min(grant.cpu, model.threads, cpu), memory, disk: Math.min(grant.disk, calls * model.diskBytes) };
}

/** One entry for each route of each application. */
export function responsesOf({ world, rates, stations, firstStation }: Moment, grants: readonly Grant[]): Responses[] {
  const stays = stations.map((station, index) => [cpuStay(station, grants[index]!), diskStay(station, grants[index]!)]);
  return world.applications.flatMap(({ routes, services }, application) =>
    routes.map(({ visits }, route) => {
      const responses = { rate: rates[application]![route]!, least: 0, mean: 0, variance: 0 };
      for (const [service, count] of visits) {
        const { fixedTime, variability } = services[service]!;
        responses.least += count * fixedTime;
        responses.mean += count * fixedTime;
        for (const each of stays[firstStation[application]! + service]!) {
          responses.least += count * each.service * Math.max(0, 1 - Math.sqrt(variability));
          responses.mean += count * (each.service + each.wait);
          responses.variance += varianceOf(each, count, variability);
        }
      }
      return responses;
    }),
  );
}
