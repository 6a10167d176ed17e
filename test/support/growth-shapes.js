import { Random } from "../../dist/base/random.js";

const HOUR = 3_600_000;
export const NOW = 1000 * 24 * HOUR;

/** Use out of 100 on day `t`, where 0 is now. `phase` is from 0 to 1, and `rate` is the true growth a day, now. */
export const SHAPES = {
  flat: { rate: 0, use: () => 60 },
  "daily cycle": { rate: 0, use: (t, phase) => 60 + 15 * Math.sin(2 * Math.PI * (t + phase)) },
  "weekly cycle": { rate: 0, use: (t, phase) => 60 + 10 * Math.sin(2 * Math.PI * (t / 7 + phase)) },
  "nightly clean-up": { rate: 0, use: (t, phase) => 50 + 20 * ((t + phase + 100) % 1) },
  "one step up": { rate: 0, use: (t, phase) => (t > -1 - 10 * phase ? 70 : 50) },
  "growth that ended": { rate: 0, use: (t) => 70 + 2 * Math.min(t + 7, 0) },
  growth: { rate: 1, use: (t) => 70 + t },
  "growth under a daily cycle": { rate: 1, use: (t, phase) => 60 + t + 15 * Math.sin(2 * Math.PI * (t + phase)) },
  "growth since a clean-up": { rate: 2, use: (t) => (t > -5 ? 50 : 90) + 2 * t },
  "a runaway for 8 hours": { rate: 48, use: (t) => 50 + 48 * Math.max(0, t + 1 / 3) },
};

/** Hourly readings up to `NOW`. */
export function readingsOf(shape, { days, seed = 1, noise = 0.3 }) {
  const random = new Random(seed);
  const phase = random.next();
  return Array.from({ length: days * 24 }, (_, index) => {
    const hours = index + 1 - days * 24;
    return { at: NOW + hours * HOUR, used: SHAPES[shape].use(hours / 24, phase) + noise * random.normal() };
  });
}
