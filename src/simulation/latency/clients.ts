import type { Random } from "../../base/random.js";
import { SECOND } from "../../base/units.js";
import type { Clock } from "./clock.js";
import { type Call, scattered, type SceneApplication, type Schedule, stepAt } from "./scene.js";
import type { Task } from "./task.js";

/** A request that has not been answered has no `time`. */
export type Request = { sentAt: number; time?: number; isJudged: boolean };

/** The calls to one service in requests that entered at `api` and came from `from`, as traces would count them. */
export type Span = { api: string; from: string | undefined; service: string; count: number; time: number };

/** One application in one interval. */
export type Served = {
  application: SceneApplication;
  /** Those that were sent in it. */
  requests: Request[];
  /** The times of those that were answered in it, which is all that traces can show. */
  answered: number[];
  spans: Span[];
  /** Milliseconds of computing that the flood's clients had. */
  floodWork: number;
};

/** `levelAt` reads a schedule at the present moment. */
export type Stage = {
  clock: Clock;
  hop: number;
  taskFor: (service: string) => Task;
  levelAt: (schedule: Schedule | undefined) => ReturnType<typeof stepAt>;
};

/** A call with its work drawn. Drawing it all on arrival makes a request the same under every scheme. */
type Drawn = { call: Call; work: number; span: Span; calls: Drawn[] };

/** Sends one application's requests, and follows each through its services. */
export class Clients {
  private readonly requests: Request[] = [];
  private readonly answered: number[] = [];
  private readonly spans = new Map<Call, Span>();
  private floodWork = 0;

  constructor(
    private readonly application: SceneApplication,
    private readonly stage: Stage,
    private readonly random: Random,
    private readonly floodRandom: Random,
  ) {
    for (const route of application.routes) {
      const send = (): void => this.send(this.draw(route.call, random), true);
      if (route.sentAt) for (const at of route.sentAt) stage.clock.after(at, send);
      else this.arrive(route);
    }
    for (let client = 0; client < (application.flood?.clients ?? 0); client++) this.flood();
  }

  /** What has happened since the last call. */
  take(): Served {
    const { application, floodWork } = this;
    const spans = structuredClone([...this.spans.values()]);
    for (const span of this.spans.values()) span.count = span.time = 0;
    this.floodWork = 0;
    return { application, requests: this.requests.splice(0), answered: this.answered.splice(0), spans, floodWork };
  }

  /** Poisson arrivals, at the level of the moment. */
  private arrive(route: SceneApplication["routes"][number]): void {
    const { clock, levelAt } = this.stage;
    const { load, flood } = this.application;
    const { level, left } = levelAt(load);
    const gap = (-Math.log(1 - this.random.next()) * SECOND) / (route.perSecond * level);
    clock.after(gap < left ? gap : left, () => {
      const isJudged = !flood || levelAt(flood.activity).level === 0;
      if (gap < left) this.send(this.draw(route.call, this.random), isJudged);
      this.arrive(route);
    });
  }

  private flood(): void {
    const { call, activity } = this.application.flood!;
    const { level, left } = this.stage.levelAt(activity);
    if (level === 0) return this.stage.clock.after(left, () => this.flood());
    const drawn = this.draw(call, this.floodRandom);
    this.send(drawn, false, () => {
      this.floodWork += workOf(drawn);
      this.flood();
    });
  }

  private draw(call: Call, random: Random, api = call.service, from?: string): Drawn {
    const { service, cpu, spread = 0, calls = [] } = call;
    const span = this.spans.get(call) ?? { api, from, service, count: 0, time: 0 };
    this.spans.set(call, span);
    const work = scattered(cpu, spread, random);
    return { call, work, span, calls: calls.map((next) => this.draw(next, random, api, service)) };
  }

  private send(drawn: Drawn, isJudged: boolean, onAnswer?: () => void): void {
    const { clock } = this.stage;
    const request: Request = { sentAt: clock.now, time: undefined, isJudged };
    this.requests.push(request);
    this.call(drawn, () => {
      request.time = clock.now - request.sentAt;
      this.answered.push(request.time);
      onAnswer?.();
    });
  }

  private call(drawn: Drawn, onAnswer: () => void): void {
    const { clock, hop, taskFor } = this.stage;
    const { service, diskBytes = 0, delay = 0 } = drawn.call;
    const task = taskFor(service);
    const start = clock.now;
    const answer = (): void => {
      drawn.span.count++;
      drawn.span.time += clock.now - start;
      clock.after(hop + delay, onAnswer);
    };
    const callOthers = (): void => this.callOthers(drawn, task, answer);
    const useDisk = (): void => task.disk.write(diskBytes, callOthers);
    clock.after(hop, () => task.compute(drawn.work, diskBytes > 0 ? useDisk : callOthers));
  }

  private callOthers({ call: { parallel, cpuPerAnswer = 0 }, calls }: Drawn, task: Task, onDone: () => void): void {
    if (calls.length === 0) return onDone();
    let answered = 0;
    const next = (): void => {
      if (++answered === calls.length) onDone();
      else if (!parallel) this.call(calls[answered]!, take);
    };
    const take = (): void => task.compute(cpuPerAnswer, next);
    for (const each of parallel ? calls : calls.slice(0, 1)) this.call(each, take);
  }
}

function workOf({ work, calls }: Drawn): number {
  return calls.reduce((total, each) => total + workOf(each), work);
}
