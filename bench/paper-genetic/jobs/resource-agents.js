import { mean } from "../../../dist/base/collections.js";

/** Idleness is averaged over about so many seconds. */
const IDLENESS_WINDOW = 10;

/** Runs pieces side by side, sharing its speed evenly, and keeps its own credibility. */
export class ResourceAgent {
  resource;
  random;
  running = [];
  idleness = 1;
  secondsOnline = 0;
  seconds = 0;
  ended = 0;
  succeeded = 0;

  constructor(resource, random) {
    this.resource = resource;
    this.random = random;
  }

  /** Eq. 1. A resource with no record is given the benefit of the doubt. */
  get credibility() {
    const uptime = this.seconds === 0 ? 1 : this.secondsOnline / this.seconds;
    return (this.resource.speed * this.idleness * uptime * (this.succeeded + 1)) / (this.ended + 1);
  }

  isOnline(time) {
    return !this.resource.outages?.some(([from, to]) => from <= time && time < to);
  }

  accept(piece) {
    piece.left = piece.work;
    this.running.push(piece);
  }

  advance(time, seconds, supervisor) {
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
  work(time, seconds, supervisor) {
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

  end(piece, succeeded, time, supervisor) {
    this.ended++;
    this.succeeded += Number(succeeded);
    if (succeeded) supervisor.completed(piece, time);
    else supervisor.failed(piece);
  }
}

/** Keeps the register of resources that are online, and the means r_b and c_b of all that it has ever listed. */
export class ResourceSearchAgent {
  agents;
  searches = 0;
  meanCredibility = 0;
  meanPrice = 0;

  constructor(agents) {
    this.agents = agents;
  }

  search(time) {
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
