/** One CPU's queue under EEVDF, Linux's scheduler since 6.6: the eligible group with the earliest deadline runs. */

const ROUNDING = 1e-9;

/** A group's threads on one CPU, which the scheduler weighs as one. */
export class Entity<Thread> {
  /** The first is the one that runs. */
  readonly threads: Thread[] = [];
  weight = 1;
  isIdleClass = false;
  /** Its running time over its weight. */
  virtualTime = 0;
  /** Milliseconds of its present slice that it has used. */
  used = 0;
  /** The virtual time that it was owed when it went to sleep. Below 0, it had run ahead. */
  lag = 0;
}

export class RunQueue<Thread> {
  readonly entities: Entity<Thread>[] = [];
  current: Entity<Thread> | undefined;
  private lastMean = 0;

  constructor(private readonly slice: number) {}

  get load(): number {
    let total = 0;
    for (const { weight } of this.entities) total += weight;
    return total;
  }

  /** A waking thread takes such a CPU as if it were empty. */
  get runsOnlyIdleClass(): boolean {
    return this.entities.every(({ isIdleClass }) => isIdleClass);
  }

  /** A sleeper keeps what it was owed, and its debt until the others have caught up. */
  add(entity: Entity<Thread>): void {
    const [mean, load] = [this.mean(), this.load];
    const most = (2 * this.slice) / entity.weight;
    if (load === 0) entity.virtualTime = mean;
    else if (entity.lag >= 0) entity.virtualTime = mean - (Math.min(most, entity.lag) * (load + entity.weight)) / load;
    else entity.virtualTime = Math.min(mean + most, Math.max(mean, entity.virtualTime));
    entity.used = 0;
    this.entities.push(entity);
  }

  remove(entity: Entity<Thread>): void {
    this.lastMean = this.mean();
    entity.lag = this.lastMean - entity.virtualTime;
    this.entities.splice(this.entities.indexOf(entity), 1);
    if (this.current === entity) this.current = undefined;
  }

  /** Keeps the real time that it is owed, as the kernel does. */
  reweigh(entity: Entity<Thread>, weight: number): void {
    if (weight === entity.weight) return;
    if (this.entities.includes(entity)) {
      const mean = this.mean();
      entity.virtualTime = mean - ((mean - entity.virtualTime) * entity.weight) / weight;
    }
    entity.weight = weight;
  }

  pick(): Entity<Thread> | undefined {
    if (this.entities.length < 2) return this.entities[0];
    const mean = this.mean();
    let best: Entity<Thread> | undefined;
    let earliest = Infinity;
    for (const entity of this.entities) {
      const deadline = entity.virtualTime + (this.slice - entity.used) / entity.weight;
      if (entity.virtualTime > mean + ROUNDING || deadline >= earliest) continue;
      best = entity;
      earliest = deadline;
    }
    return best ?? this.entities[0];
  }

  /** Whoever runs may finish its slice while it is eligible, unless it is in the idle class. */
  preempts(woken: Entity<Thread>): boolean {
    const { current } = this;
    if (!current) return true;
    if (current.isIdleClass !== woken.isIdleClass) return current.isIdleClass;
    return current !== woken && current.virtualTime > this.mean() + ROUNDING && this.pick() === woken;
  }

  private mean(): number {
    let total = 0;
    let load = 0;
    for (const { virtualTime, weight } of this.entities) {
      total += virtualTime * weight;
      load += weight;
    }
    return load > 0 ? total / load : this.lastMean;
  }
}
