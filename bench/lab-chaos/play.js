import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../../dist/base/random.js";
import { startLab, waitFor } from "../../test/support/lab.js";
import { inflict } from "./faults.js";
import { Owner } from "./owner.js";
import { MANAGERS, Stage } from "./stage.js";

const isServing = (task) => task.state === "running" && task.desired === "running";
const rest = (milliseconds, signal) => sleep(milliseconds, undefined, { signal }).catch(() => {});

/** The arguments of a move by hand, to a node that has no replica of that service. */
function handMove({ recorder, lab }, random, names) {
  const { services, tasks } = recorder.latest;
  const name = random.pick(names);
  const { id } = services.find(({ spec }) => spec.Name === name);
  const hosts = tasks.filter((task) => task.service === id && isServing(task)).map((task) => lab.nodeNumber(task.node));
  const to = random.pick(lab.numbers.filter((n) => !hosts.includes(n))) ?? 1;
  return ["move", name, "--from", `node${random.pick(hosts) ?? 1}`, "--to", `node${to}`];
}

/** A person who races the daemons from any manager, and also asks for pinned services. */
async function rival(stage, random, names, signal) {
  while (!signal.aborted) {
    const managers = stage.managers().filter((n) => !stage.deserted.has(n));
    await stage.command(random.pick(managers), ...handMove(stage, random, names));
    // Sooner when the daemons have nothing to move.
    const due = Date.now() + 8000;
    const isIdle = () =>
      !stage.record.writes
        .findLast(({ body }) => body.Name === "swarmopt-lease")
        ?.body.Labels["swarmopt.state"].includes("holder");
    do await rest(700, signal);
    while (!signal.aborted && Date.now() < due && !isIdle());
  }
}

/** Pauses on one manager, and then asks another for a move. */
async function pause(stage, random, names) {
  const [here, there] = random.shuffle([...MANAGERS]);
  await waitFor("the pause", async () => (await stage.command(here, "pause")).code === 0);
  // A move can be refused for some other reason first.
  for (let tries = 0; tries < 10; tries++) {
    const { code, stderr } = await stage.command(there, ...handMove(stage, random, names));
    if (code === 0 || stderr.includes("Paused by")) return;
  }
}

function isAtRest({ recorder, lab }) {
  const { services, tasks, nodes, configs } = recorder.latest;
  const wanted = tasks.filter(({ desired }) => desired === "running" || desired === "ready");
  const isWhole = ({ id, spec, update }) =>
    update !== "updating" && wanted.filter((task) => task.service === id).length === spec.Mode.Replicated.Replicas;
  const traces = JSON.stringify([services, nodes, configs]).replaceAll(lab.directory, "");
  return (
    wanted.every(isServing) &&
    services.every(isWhole) &&
    !/swarmopt\.(moving|paused-|move-)|journal|holder/.test(traces)
  );
}

async function atRest(stage, timeoutMs) {
  await waitFor("the swarm to come to rest", () => stage.recorder.look().then(() => isAtRest(stage)), {
    timeoutMs,
    intervalMs: 500,
  });
}

async function act(stage, { seed, seconds, faults, patience = 30_000, log }) {
  const dice = (stream) => new Random(seed * 16 + stream);
  const owner = new Owner(stage, dice(0));
  const names = owner.services.map(({ name }) => name);
  await Promise.all([
    owner.deployAll(),
    stage.makeSecrets().then(() => Promise.all(stage.lab.numbers.map((n) => stage.boot(n)))),
  ]);
  await atRest(stage, 120_000);
  stage.record.began = Date.now();
  log(`seed ${seed}: deployed`);

  const [over, watched] = [new AbortController(), new AbortController()];
  const watching = stage.recorder.run(watched.signal);
  const strike = async (random) => {
    for (const [index, kind] of faults.entries()) {
      await rest(stage.record.began + (1000 * seconds * index) / faults.length - Date.now());
      log(`seed ${seed}: ${kind}`);
      await inflict(stage, kind, random, patience);
    }
    await rest(stage.record.began + 1000 * seconds - Date.now());
  };
  try {
    const jobs = [strike(dice(1)), owner.run(over.signal, 7000), rival(stage, dice(2), names, over.signal)];
    await Promise.allSettled(jobs.map((job) => job.finally(() => over.abort())));
    await Promise.all(jobs);
    await pause(
      stage,
      dice(3),
      names.filter((name) => !name.startsWith("pinned")),
    );
  } finally {
    watched.abort();
    await watching;
  }
  // Nobody runs `recover`: cleaning up is the daemons' job. What they leave is for the checker to name.
  await atRest(stage, 45_000).catch(() => {});
  stage.record.ended = Date.now();
}

/** One run on a lab of its own. The seed fixes every choice of ours, but not Swarm's, nor the timing. */
export async function play(script) {
  const lab = await startLab({ nodes: 5, managers: MANAGERS.length });
  const stage = new Stage(lab, script.seed);
  try {
    await lab.docker(1, "swarm", "update", "--task-history-limit=2");
    await act(stage, script);
  } catch (error) {
    stage.record.failure = `${error.message} ${error.cause?.message ?? ""}`;
  } finally {
    await stage.stop();
    await lab.down();
  }
  return stage.record;
}
