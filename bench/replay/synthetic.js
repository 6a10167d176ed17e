import { Random } from "../../dist/base/random.js";

/** Services of three replicas whose load swells and ebbs, each at its own hour. For runs with no data folder. */
export function syntheticTrace(replicas, steps, seed) {
  const random = new Random(seed);
  return Array.from({ length: replicas }, (_, index) => {
    const [size, phase] = [0.2 + random.next() ** 2, 2 * Math.PI * random.next()];
    const swell = (step) => 1 + 0.3 * Math.sin(phase + step / 20) + 0.02 * random.normal();
    return {
      service: `service${Math.floor(index / 3)}`,
      slot: 1 + (index % 3),
      cpu: Float32Array.from({ length: steps }, (_, step) => size * swell(step)),
      memory: new Float32Array(steps).fill(0.5 + random.next()),
    };
  });
}
