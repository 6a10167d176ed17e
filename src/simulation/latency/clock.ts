type Timer = { at: number; run: () => void };

/** Simulated time, in milliseconds, and what is due to happen: a binary heap of timers. */
export class Clock {
  now = 0;
  private readonly timers: Timer[] = [];

  after(delay: number, run: () => void): void {
    const { timers } = this;
    const timer = { at: this.now + delay, run };
    let hole = timers.length;
    for (; hole > 0 && timers[(hole - 1) >> 1]!.at > timer.at; hole = (hole - 1) >> 1)
      timers[hole] = timers[(hole - 1) >> 1]!;
    timers[hole] = timer;
  }

  runUntil(end: number): void {
    while (this.timers.length > 0 && this.timers[0]!.at <= end) {
      const { at, run } = this.takeFirst();
      this.now = at;
      run();
    }
    this.now = end;
  }

  private takeFirst(): Timer {
    const { timers } = this;
    const first = timers[0]!;
    const last = timers.pop()!;
    if (timers.length === 0) return first;
    let hole = 0;
    for (let child = 1; child < timers.length; hole = child, child = 2 * hole + 1) {
      if (child + 1 < timers.length && timers[child + 1]!.at < timers[child]!.at) child++;
      if (timers[child]!.at >= last.at) break;
      timers[hole] = timers[child]!;
    }
    timers[hole] = last;
    return first;
  }
}
