// The forecast of `capacity` on generated use, against a least-squares line as Prometheus' predict_linear fits one.
import { mean, percentile } from "../dist/base/collections.js";
import { DAY } from "../dist/base/units.js";
import { forecast } from "../dist/capacity/growth.js";
import { NOW, readingsOf, SHAPES } from "../test/support/growth-shapes.js";

/** A forecast counts as a warning if it has the node full within this many days. */
const WARNING_DAYS = 90;

function leastSquares(readings) {
  const [day, used] = [mean(readings.map(({ at }) => at / DAY)), mean(readings.map((each) => each.used))];
  const rate =
    mean(readings.map((each) => (each.at / DAY - day) * (each.used - used))) /
    mean(readings.map(({ at }) => (at / DAY - day) ** 2));
  return rate > 0 && (100 - used) / rate - (NOW / DAY - day) < WARNING_DAYS ? rate : undefined;
}

const METHODS = {
  capacity: (readings) => {
    const found = forecast(readings, 100, NOW);
    return found.daysLeft?.likely < WARNING_DAYS ? found.bytesPerDay : undefined;
  },
  "Line, all history": leastSquares,
  "Line, 4 days": (readings) => leastSquares(readings.slice(-96)),
  "Line, 6 hours": (readings) => leastSquares(readings.slice(-6)),
};

export function run({ short }) {
  const seeds = Array.from({ length: short ? 5 : 200 }, (_, index) => 1001 + index);
  return [14, 5].map((days) => ({
    title: `Warnings in ${seeds.length} histories of ${days} days, and the median error of their rate`,
    columns: ["Use", "Should warn", ...Object.keys(METHODS)],
    rows: Object.entries(SHAPES).map(([shape, { rate }]) => {
      const histories = seeds.map((seed) => readingsOf(shape, { days, seed }));
      const cells = Object.values(METHODS).map((method) => {
        const rates = histories.flatMap((readings) => method(readings) ?? []);
        const errors = rates.map((found) => Math.abs(found / rate - 1));
        return rate && rates.length ? `${rates.length} (${Math.round(100 * percentile(errors, 50))}%)` : rates.length;
      });
      return [shape, rate > 0 ? "yes" : "no", ...cells];
    }),
  }));
}
