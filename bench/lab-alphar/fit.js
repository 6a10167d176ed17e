// Fits the simulator's machine to the cases marked `fit`, and then predicts all of them.
import { availableParallelism } from "node:os";
import { mean, percentile, sum } from "../../dist/base/collections.js";
import { callsIn } from "../../dist/simulation/latency/generate.js";
import { Simulation } from "../../dist/simulation/latency/play.js";
import { BATCH, SERVICES } from "./cases.js";

const CHOICES = {
  diskSpread: [0, 0.4, 0.6, 0.8, 1, 1.2, 1.4],
  overlooks: [0, 0.25, 0.5, 0.75, 1],
  wakeCost: [0, 0.1, 0.2, 0.3, 0.4],
  slice: [0.7, 1.4, 2.1, 2.8, 4],
  tick: [0, 1, 4],
  hop: [0.01, 0.03, 0.06, 0.1, 0.2, 0.4],
  latency: [0.03, 0.06, 0.12, 0.25, 0.5],
  spread: [0, 0.1, 0.2, 0.3],
};

/** `messageCpu` is what taking a call or an answer costs a service, beside the work that the call asks for. */
function simulate({ call, sentAt, beside, fixed = {} }, fitted, seed) {
  const { slice, tick, hop, wakeCost, overlooks, latency, spread, diskSpread, writeTime, messageCpu, writerCpu } =
    fitted;
  const disk = { bytesPerSecond: (1000 * BATCH.writer.diskBytes) / (writeTime - latency), latency, spread: diskSpread };
  const costed = (each) => ({
    ...each,
    cpu: each.cpu + messageCpu,
    spread,
    cpuPerAnswer: messageCpu,
    calls: each.calls?.map(costed),
  });
  const services = SERVICES.map((name) => ({ name, nodes: [0], threads: 1 }));
  const jobOf = ({ tasks, ...job }) => ({ name: beside, nodes: Array(tasks).fill(0), cpu: writerCpu, ...job });
  const scene = {
    machines: [{ cpus: availableParallelism(), slice, tick, hop, wakeCost, overlooks, disk }],
    applications: [
      { name: "shop", services, routes: [{ call: costed(call), sentAt: sentAt.map((at) => at + 300 + seed) }] },
    ],
    batch: beside ? [jobOf(BATCH[beside])] : [],
  };
  return new Simulation(scene, seed).play({ fixed: new Map(Object.entries(fixed)) }, sentAt.at(-1) + 3000).clients[0]
    .answered;
}

/** The response times of several plays, each with the lab's own times of arrival. */
const predict = (each, fitted, plays) =>
  Array.from({ length: plays }, (_, seed) => simulate(each, fitted, seed)).flat();

/** What the kernel's counters give directly. */
function counted(cases) {
  const overheads = cases.map(({ call, times, use }) => {
    const calls = callsIn(call);
    const spent = sum(SERVICES.map((name) => use[name].cpu)) / times.length;
    return (spent - sum(calls.map(({ cpu }) => cpu))) / (2 * calls.length - 1);
  });
  const {
    length,
    use: { writer },
  } = cases.find(({ beside }) => beside === "writer");
  return {
    messageCpu: Math.max(0, Math.min(...overheads)),
    writeTime: (length * BATCH.writer.diskBytes) / writer.bytes,
    writerCpu: (writer.cpu * BATCH.writer.diskBytes) / writer.bytes,
  };
}

/** Tries each figure's choices in turn, for the least squared error in the logarithms of the median and the p95. */
function fit(cases) {
  const errorOf = (fitted) =>
    mean(
      cases.flatMap((each) => {
        const times = predict(each, fitted, 3);
        return [50, 95].map((rank) => Math.log(percentile(times, rank) / percentile(each.times, rank)) ** 2);
      }),
    );
  let best = {
    ...counted(cases),
    slice: 1.4,
    tick: 4,
    hop: 0.06,
    wakeCost: 0.2,
    overlooks: 0,
    latency: 0.12,
    spread: 0.1,
    diskSpread: 0,
  };
  let least = errorOf(best);
  for (const [figure, choices] of [...Object.entries(CHOICES), ...Object.entries(CHOICES)])
    for (const choice of choices) {
      const tried = { ...best, [figure]: choice };
      const error = errorOf(tried);
      if (error < least) [best, least] = [tried, error];
    }
  return best;
}

export function compare(cases) {
  const fitted = fit(cases.filter((each) => each.fit));
  const rows = cases.map((each) => {
    const both = [each.times, predict(each, fitted, 20)];
    const [medians, tails] = [50, 95].map((rank) => both.map((times) => percentile(times, rank)));
    const error = 100 * (tails[1] / tails[0] - 1);
    const figures = [...medians, ...tails].map((time) => time.toFixed(1));
    return [each.title, each.fit ? "yes" : "no", ...figures, `${error < 0 ? "" : "+"}${error.toFixed(0)}%`];
  });
  const figures = Object.entries(fitted).map(([name, value]) => `${name} ${Number(value.toPrecision(2))}`);
  return {
    title: "The simulator against the lab",
    columns: ["Case", "Fitted to", "Lab median ms", "Simulated", "Lab p95 ms", "Simulated", "Error of p95"],
    rows,
    notes: [`Fitted, with times in milliseconds: ${figures.join(", ")}.`],
  };
}
