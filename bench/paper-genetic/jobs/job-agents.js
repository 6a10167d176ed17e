import { mean } from "../../../dist/base/collections.js";
import { satisfactions } from "../assignment.js";

/** Assigns the waiting pieces to the resources that are online. */
export class SchedulingAgent {
  register;
  strategy;
  waiting = [];

  constructor(register, strategy) {
    this.register = register;
    this.strategy = strategy;
  }

  accept(piece) {
    this.waiting.push(piece);
  }

  schedule(time) {
    const offers = this.register.search(time);
    if (offers.length === 0 || this.waiting.length === 0) return;
    const pieces = this.waiting.splice(0);
    const round = { offers, weights: pieces.map(({ job }) => job.weight), works: pieces.map(({ work }) => work) };
    const chosen = this.strategy(round);
    const satisfied = satisfactions(round, chosen);
    pieces.forEach((piece, index) => {
      piece.satisfaction = satisfied[index];
      offers[chosen[index]].agent.accept(piece);
    });
  }
}

/** Cuts a job into equal pieces of at most `grain` seconds of work, and hands them to the scheduler. */
export class DecompositionAgent {
  scheduler;
  grain;

  constructor(scheduler, grain) {
    this.scheduler = scheduler;
    this.grain = grain;
  }

  distribute(job) {
    const count = Math.max(1, Math.ceil(job.work / this.grain));
    const work = job.work / count;
    const pieces = Array.from({ length: count }, () => ({ job, work, left: work, satisfaction: 0 }));
    for (const piece of pieces) this.scheduler.accept(piece);
    return pieces;
  }
}

/** Stands between users and the system: takes a job, and answers when its last piece is done. */
export class ResponseAgent {
  decomposer;
  orders = new Map();

  constructor(decomposer) {
    this.decomposer = decomposer;
  }

  accept(job, reply) {
    const pieces = this.decomposer.distribute(job);
    this.orders.set(job, { pieces, open: pieces.length, finished: 0, reply });
  }

  collect({ job }, time) {
    const order = this.orders.get(job);
    order.finished = Math.max(order.finished, time);
    if (--order.open > 0) return;
    this.orders.delete(job);
    const satisfaction = mean(order.pieces.map((piece) => piece.satisfaction));
    order.reply({ job, responseTime: order.finished - job.release, satisfaction });
  }
}

/** Watches the resources, and has a piece that failed or lost its resource assigned again. */
export class MonitoringAgent {
  scheduler;
  responder;
  transfers = 0;

  constructor(scheduler, responder) {
    this.scheduler = scheduler;
    this.responder = responder;
  }

  completed(piece, time) {
    this.responder.collect(piece, time);
  }

  failed(piece) {
    this.transfers++;
    this.scheduler.accept(piece);
  }
}

/** Submits each job at its release, and keeps the results. The jobs are in the order of their release. */
export class UserAgent {
  jobs;
  responder;
  results = [];
  submitted = 0;

  constructor(jobs, responder) {
    this.jobs = jobs;
    this.responder = responder;
  }

  submitDue(time) {
    while ((this.jobs[this.submitted]?.release ?? Infinity) <= time)
      this.responder.accept(this.jobs[this.submitted++], (result) => this.results.push(result));
  }
}
