import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { RateLimit } from "../../../src/server/rate-limit.js";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

test("each key has its own allowance, and a refusal uses none of it", () => {
  const limit = new RateLimit(10, 1000);
  const answers = [
    limit.allows("a", 8),
    limit.allows("a", 3),
    limit.allows("a", 2),
    limit.allows("a"),
    limit.allows("b"),
  ];
  expect(answers).toEqual([true, false, true, false, true]);
  vi.advanceTimersByTime(1000);
  expect(limit.allows("a", 10)).toBe(true);
});

test("more than a window holds passes once, and is paid for by the windows that follow", () => {
  const limit = new RateLimit(10, 1000);
  expect(limit.allows("a", 30)).toBe(true);
  vi.advanceTimersByTime(2000);
  expect(limit.allows("a")).toBe(false);
  vi.advanceTimersByTime(1000);
  expect(limit.allows("a", 10)).toBe(true);
});
