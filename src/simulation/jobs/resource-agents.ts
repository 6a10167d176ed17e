import { mean } from "../../base/collections.js";
import type { Random } from "../../base/random.js";
import type { Offer } from "../../planners/genetic/assignment.js";
import type { Piece, Resource } from "./workload.js";

/** Idleness is averaged over about so many seconds. */
const IDLENESS_WINDOW = 10;

/** Where a resource reports the end of a piece. */
export type Supervisor = { completed(piece: Piece, time: number): void; failed(piece: Piece): void };

/** Runs pieces side by side, sharing its speed evenly, and keeps its own credibility. */
export class ResourceAgent {
  running: Piece[] = [];
  private idleness = 1;
  private secondsOnline = 0;
  private seconds = 0;
  private ended = 0;
  private succeeded = 0;

  constructor(
    readonly resource: Resource,
    private readonly random: Random,
  ) {}

  /** Eq. 1. A resource with no record is given the benefit of the doubt. */
  get credibility(): number {
    const uptime = this.seconds === 0 ? 1 : this.secondsOnline / this.seconds;
    return (this.resource.speed * this.idleness * uptime * (this.succeeded + 1)) / (this.ended + 1);
  }

  isOnline(time: number): boolean {
    return !this.resource.outages?.some(([from, to]) => from <= time && time < to);
  }

  accept(piece: Piece): void {
    piece.left = piece.work;
    this.running.push(piece);
  }

  advance(time: number, seconds: number, supervisor: Supervisor): void {
    this.seconds += seconds;
    if (!this.isOnline(time)) {
      for (const piece of this.running.splice(0)) this.end(piece, false, time, supervisor);
      return;
    }
    this.secondsOnline += seconds;
    const idle = 1 - this.work(time, seconds, supervisor) / seconds;
    this.idleness += (idle - this.idleness) * (1 - Math.exp(-seconds / IDLENESS_WINDOW));
  }

  /** Returns the seconds that it was busy. */
  private work(time: number, seconds: number, supervisor: Supervisor): number {
    const { speed, failureRate = 0 } = this.resource;
    let busy = 0;
    while (this.running.length > 0) {
      const rate = speed / this.running.length;
      const first = this.running.reduce((soonest, piece) => (piece.left < soonest.left ? piece : soonest));
      const ends = first.left / rate <= seconds - busy;
      const step = ends ? Math.max(0, first.left / rate) : seconds - busy;
      for (const piece of this.running) piece.left -= rate * step;
      if (!ends) return seconds;
      busy += step;
      this.running = this.running.filter((piece) => piece !== first);
      this.end(first, this.random.next() >= failureRate, time + busy, supervisor);
    }
    return busy;
  }

  private end(piece: Piece, succeeded: boolean, time: number, supervisor: Supervisor): void {
    this.ended++;
    this.succeeded += Number(succeeded);
    if (succeeded) supervisor.completed(piece, time);
    else supervisor.failed(piece);
  }
}

/** An offer, with what the rival schedulers go by. `backlog` is the work that the resource has yet to do. */
export type Listing = Offer & { agent: ResourceAgent; speed: number; backlog: number; failureRate: number };

/** Keeps the register of resources that are online, and the means r_b and c_b of all that it has ever listed. */
export class ResourceSearchAgent {
  private searches = 0;
  private meanCredibility = 0;
  private meanPrice = 0;

  constructor(private readonly agents: readonly ResourceAgent[]) {}

  search(time: number): Listing[] {
    const online = this.agents.filter((agent) => agent.isOnline(time));
    if (online.length === 0) return [];
    this.searches++;
    this.meanCredibility += (mean(online.map(({ credibility }) => credibility)) - this.meanCredibility) / this.searches;
    this.meanPrice += (mean(online.map(({ resource }) => resource.price)) - this.meanPrice) / this.searches;
    return online.map((agent) => ({
      agent,
      performance: agent.credibility / this.meanCredibility,
      thrift: this.meanPrice / agent.resource.price,
      running: agent.running.length,
      speed: agent.resource.speed,
      backlog: agent.running.reduce((total, { left }) => total + left, 0),
      failureRate: agent.resource.failureRate ?? 0,
    }));
  }
}
