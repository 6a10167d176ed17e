// The test data of Lin et al., "Ant Colony Algorithm for Multi-Objective Optimization of Container-Based Microservice
// Scheduling in Cloud", IEEE Access 7, 2019. Its authors derived them from Alibaba's cluster trace of 2018.
import { Random } from "../../dist/base/random.js";

/** Table 3, from ms1 to ms17: CPU and storage for a request, the requests that a container takes, and requests at ×1. */
const SERVICES = [
  [2.1, 1.4, 10, 50], [0.5, 3.2, 8, 80], [3.1, 1.6, 8, 70], [4.7, 0.2, 5, 20], [1.8, 3.1, 8, 40], [2.5, 5.1, 4, 8],
  [6.2, 0.6, 4, 30], [0.8, 6.2, 4, 90], [3.9, 2.3, 5, 45], [0.2, 4.8, 4, 100], [2.8, 2.6, 8, 40], [5.3, 0.9, 4, 30],
  [0.6, 4.8, 5, 90], [6.1, 2.5, 4, 40], [1.2, 4.2, 5, 60], [5.4, 1.6, 4, 24], [3.7, 2.2, 6, 30],
]; // prettier-ignore

/** Table 2, without the clients' calls, which carry no data: consumer, provider, requests at ×1 and data in each. */
const CALLS = [
  [1, 2, 20, 4.6], [1, 4, 10, 3.1], [1, 9, 20, 4.0], [2, 4, 10, 3.5], [2, 12, 15, 5.9], [3, 13, 60, 1.8],
  [4, 15, 30, 5.6], [4, 16, 8, 5.7], [5, 15, 30, 5.3], [7, 2, 20, 4.8], [7, 14, 10, 4.1], [8, 14, 15, 4.2],
  [9, 5, 20, 3.6], [9, 11, 20, 4.7], [10, 5, 20, 3.4], [10, 9, 25, 4.4], [10, 11, 20, 4.9], [11, 2, 20, 3.2],
  [12, 8, 45, 6.4], [13, 2, 20, 4.5], [13, 8, 45, 6.1], [13, 16, 8, 5.5], [13, 17, 30, 2.4], [15, 16, 8, 5.2],
  [16, 14, 15, 4.3], [17, 12, 15, 6.2],
]; // prettier-ignore

const NODES = 100;
const RACKS = 4;

/** The application at so many times its requests, on a cluster drawn as the paper describes. */
export function paperApplication(times, seed) {
  const random = new Random(seed);
  const nodes = Array.from({ length: NODES }, (_, index) => {
    const size = [100, 200, 400][index % 3];
    return { cpu: size, storage: size, failureRate: 0.01 + 0.02 * random.next() };
  });
  const distance = (a, b) => (a === b ? 0 : a % RACKS === b % RACKS ? 1 : 4);
  return {
    services: SERVICES.map(([cpu, storage, threshold, requests]) => ({
      cpu,
      storage,
      requests: requests * times,
      scale: Math.ceil((requests * times) / threshold),
    })),
    calls: CALLS.map(([consumer, provider, requests, volume]) => ({
      consumer: consumer - 1,
      provider: provider - 1,
      requests: requests * times,
      volume,
    })),
    nodes,
    distances: nodes.map((_, a) => nodes.map((__, b) => distance(a, b))),
  };
}
