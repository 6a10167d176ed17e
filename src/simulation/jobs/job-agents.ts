import { mean } from "../../base/collections.js";
import { type Batch, satisfactions } from "../../planners/genetic/assignment.js";
import type { Listing, ResourceSearchAgent, Supervisor } from "./resource-agents.js";
import type { Job, Piece } from "./workload.js";

export type Result = { job: Job; responseTime: number; satisfaction: number };

/** A batch with the work in each of its pieces. */
export type Round = Batch & { works: readonly number[]; offers: readonly Listing[] };

/** Gives each piece of a round the position of an offer. */
export type Strategy = (round: Round) => number[];

/** Assigns the waiting pieces to the resources that are online. */
export class SchedulingAgent {
  private readonly waiting: Piece[] = [];

  constructor(
    private readonly register: ResourceSearchAgent,
    private readonly strategy: Strategy,
  ) {}

  accept(piece: Piece): void {
    this.waiting.push(piece);
  }

  schedule(time: number): void {
    const offers = this.register.search(time);
    if (offers.length === 0 || this.waiting.length === 0) return;
    const pieces = this.waiting.splice(0);
    const round = { offers, weights: pieces.map(({ job }) => job.weight), works: pieces.map(({ work }) => work) };
    const chosen = this.strategy(round);
    const satisfied = satisfactions(round, chosen);
    pieces.forEach((piece, index) => {
      piece.satisfaction = satisfied[index]!;
      offers[chosen[index]!]!.agent.accept(piece);
    });
  }
}

/** Cuts a job into equal pieces of at most `grain` seconds of work, and hands them to the scheduler. */
export class DecompositionAgent {
  constructor(
    private readonly scheduler: SchedulingAgent,
    private readonly grain: number,
  ) {}

  distribute(job: Job): Piece[] {
    const count = Math.max(1, Math.ceil(job.work / this.grain));
    const work = job.work / count;
    const pieces = Array.from({ length: count }, () => ({ job, work, left: work, satisfaction: 0 }));
    for (const piece of pieces) this.scheduler.accept(piece);
    return pieces;
  }
}

type Order = { pieces: Piece[]; open: number; finished: number; reply: (result: Result) => void };

/** Stands between users and the system: takes a job, and answers when its last piece is done. */
export class ResponseAgent {
  private readonly orders = new Map<Job, Order>();

  constructor(private readonly decomposer: DecompositionAgent) {}

  accept(job: Job, reply: (result: Result) => void): void {
    const pieces = this.decomposer.distribute(job);
    this.orders.set(job, { pieces, open: pieces.length, finished: 0, reply });
  }

  collect({ job }: Piece, time: number): void {
    const order = this.orders.get(job)!;
    order.finished = Math.max(order.finished, time);
    if (--order.open > 0) return;
    this.orders.delete(job);
    const satisfaction = mean(order.pieces.map((piece) => piece.satisfaction));
    order.reply({ job, responseTime: order.finished - job.release, satisfaction });
  }
}

/** Watches the resources, and has a piece that failed or lost its resource assigned again. */
export class MonitoringAgent implements Supervisor {
  transfers = 0;

  constructor(
    private readonly scheduler: SchedulingAgent,
    private readonly responder: ResponseAgent,
  ) {}

  completed(piece: Piece, time: number): void {
    this.responder.collect(piece, time);
  }

  failed(piece: Piece): void {
    this.transfers++;
    this.scheduler.accept(piece);
  }
}

/** Submits each job at its release, and keeps the results. The jobs are in the order of their release. */
export class UserAgent {
  readonly results: Result[] = [];
  private submitted = 0;

  constructor(
    private readonly jobs: readonly Job[],
    private readonly responder: ResponseAgent,
  ) {}

  submitDue(time: number): void {
    while ((this.jobs[this.submitted]?.release ?? Infinity) <= time)
      this.responder.accept(this.jobs[this.submitted++]!, (result) => this.results.push(result));
  }
}
