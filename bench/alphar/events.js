// A discrete-event run of what `predict` computes by formula. It takes the same input, and shares no code with it.
import { mean, percentile, sum } from "../../dist/base/collections.js";
import { Random } from "../../dist/base/random.js";

/** Gives each service in a pool its weight's worth of the cores, and what one cannot use to the others. */
function divideCores(cores, members) {
  let [left, wanting] = [cores, members];
  for (;;) {
    const level = left / sum(wanting.map(({ weight }) => weight));
    const wants = ({ appetite, queue }) => appetite?.cpu ?? queue.length;
    const content = wanting.filter((service) => wants(service) <= level * service.weight);
    for (const service of wanting) service.cores = Math.min(wants(service), level * service.weight);
    if (content.length === 0) return;
    left -= sum(content.map(wants));
    wanting = wanting.filter((service) => !content.includes(service));
  }
}

/** First come, first served, and a core at most for each call. */
function running(services) {
  return services.flatMap(({ queue, cores }) =>
    queue.slice(0, Math.ceil(cores)).map((job, place) => ({ job, queue, speed: Math.min(1, cores - place) })),
  );
}

/** Work is constant when a service's `variability` is 0, and exponential otherwise. */
export function runEvents({ services: described, requests }, pools, count, seed) {
  const random = new Random(seed);
  const exponential = (average) => -average * Math.log(1 - random.next());
  const groups = pools.map(({ cpu, weights }) => ({
    cpu,
    members: Object.entries(weights).map(([name, weight]) => ({ ...described[name], name, weight, queue: [] })),
  }));
  const services = groups.flatMap(({ members }) => members);
  const times = [];
  let [now, timers] = [0, []];

  function call({ service: name, calls = [] }, done) {
    const { queue, cpuTime, fixedTime = 0, variability } = services.find((service) => service.name === name);
    const next = (index) => (index < calls.length ? call(calls[index], () => next(index + 1)) : done());
    const left = variability === 0 ? cpuTime : exponential(cpuTime);
    queue.push({ left, finish: () => timers.push({ at: now + fixedTime, fire: () => next(0) }) });
  }

  function awaitRequest(request) {
    const at = now + exponential(1000 / request.perSecond);
    const fire = () => {
      call(request.call, () => times.push(now - at));
      awaitRequest(request);
    };
    timers.push({ at, fire });
  }

  requests.forEach(awaitRequest);
  while (times.length < count) {
    for (const { cpu, members } of groups) divideCores(cpu, members);
    const active = running(services);
    const step = Math.min(...timers.map(({ at }) => at - now), ...active.map(({ job, speed }) => job.left / speed));
    now += step;
    for (const { job, queue, speed } of active) {
      job.left -= step * speed;
      if (job.left < 1e-7) queue.splice(queue.indexOf(job), 1)[0].finish();
    }
    const due = timers.filter(({ at }) => at <= now + 1e-7);
    timers = timers.filter((timer) => !due.includes(timer));
    for (const { fire } of due) fire();
  }
  const settled = times.slice(Math.floor(count / 20));
  return { mean: mean(settled), p95: percentile(settled, 95) };
}
