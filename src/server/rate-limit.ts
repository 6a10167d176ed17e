/** Counts events by key in fixed windows. Everything is forgotten as a window ends, which bounds its memory. */
export class RateLimit {
  private readonly counts = new Map<string, number>();
  private windowEnds = 0;

  constructor(
    private readonly most: number,
    private readonly windowMilliseconds: number,
  ) {}

  allows(key: string, events = 1): boolean {
    const now = performance.now();
    if (now >= this.windowEnds) {
      this.counts.clear();
      this.windowEnds = now + this.windowMilliseconds;
    }
    const count = (this.counts.get(key) ?? 0) + events;
    this.counts.set(key, count);
    return count <= this.most;
  }
}
