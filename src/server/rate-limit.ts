import { RateLimiter } from "limiter";
import { LRUCache } from "lru-cache";

const MOST_KEYS = 10_000;

/** Allows each key `most` events in a window. Past its room for keys, it forgets the one that has been quiet longest. */
export class RateLimit {
  private readonly limiters = new LRUCache<string, RateLimiter>({
    max: MOST_KEYS,
    memoMethod: () => new RateLimiter({ tokensPerInterval: this.most, interval: this.windowMilliseconds }),
  });

  constructor(
    private readonly most: number,
    private readonly windowMilliseconds: number,
  ) {}

  /** More events than a window holds could never pass, so they take a whole window, and the rest from those to come. */
  allows(key: string, events = 1): boolean {
    const limiter = this.limiters.memo(key);
    if (!limiter.tryRemoveTokens(Math.min(events, this.most))) return false;
    limiter.tokenBucket.content -= Math.max(0, events - this.most);
    return true;
  }
}
