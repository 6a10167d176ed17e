// Deploys a kept service twenty times while its node is the busiest, without a daemon and with one. Needs root.
import { percentile } from "../dist/base/collections.js";
import { Fleet } from "../test/support/fleet.js";
import { makeBusiest, swarmoptOn, volumeState, WriterStack } from "../test/support/lab-data.js";
import { startLab, waitFor } from "../test/support/lab.js";
import { importNodeImage } from "../test/support/node-image.js";

const HOME = 2;
const PATIENCE = { timeoutMs: 240_000 };
const DEFAULT_DELAY = { restart_policy: {} };

const settled = (stack) =>
  waitFor("the update to end", async () => !/^updating|started/.test((await stack.inspect()).UpdateStatus?.State));

async function timeDeploy(stack, { environment, release } = {}) {
  const began = performance.now();
  await stack.deploy({ environment });
  if (environment)
    await waitFor("the rollback", async () => (await stack.inspect()).UpdateStatus?.State.startsWith("rollback"));
  await stack.writes("db", { node: HOME, release, ...PATIENCE });
  const took = performance.now() - began;
  await settled(stack);
  return took;
}

async function repeat(work, goesOn) {
  const times = [];
  while (goesOn(times.length)) times.push(await work(times.length));
  return times;
}

function rowOf(title, stack, times) {
  const seconds = (rank) => `${(percentile(times, rank) / 1000).toFixed(1)} s`;
  const strays = stack.story().filter(({ what, node }) => what === "start" && node !== `node${HOME}`);
  const mishaps = stack.mishaps().length + strays.length;
  if (mishaps > 0) process.exitCode = 1;
  return [title, times.length, seconds(0), seconds(50), seconds(100), mishaps];
}

export async function run({ short, log }) {
  const deploys = short ? 2 : 20;
  const lab = await startLab({ nodes: 4, name: "swarmopt-keep" });
  const fleet = new Fleet(lab);
  try {
    await Promise.all([importNodeImage(lab), fleet.configure({ dashboard: { enable: false } })]);
    const stackOf = (...args) =>
      Object.assign(new WriterStack(lab, ...args), { isOnHostNetwork: false }).deployOn(HOME);
    const quick = await stackOf("quick");
    const usual = await stackOf("usual", { db: { deploy: DEFAULT_DELAY } });
    await lab.docker(4, "swarm", "leave");
    await lab.docker(1, "node", "rm", "--force", "node4");
    await makeBusiest(lab, HOME, 4);
    const { code, stderr } = await swarmoptOn(lab, 1, "data", "keep", "--yes");
    if (code !== 0) throw new Error(stderr);

    const rows = [];
    const add = (...row) => log(rows[rows.push(rowOf(...row)) - 1].join(" | "));
    const [quickTimes, usualTimes] = await Promise.all([
      repeat(
        () => timeDeploy(quick),
        (done) => done < deploys,
      ),
      repeat(
        () => timeDeploy(usual),
        (done) => done < deploys / 10,
      ),
    ]);
    add("No daemon, `restart_policy.delay: 100ms`", quick, quickTimes);
    add("No daemon, Docker's delay of 5 s", usual, usualTimes);

    const daemon = fleet.start(1, "daemon");
    await waitFor("the daemon", () => daemon.logged("daemon started").length > 0);
    await swarmoptOn(lab, 1, "doctor");
    quick.services.db = { deploy: { ...DEFAULT_DELAY, update_config: { failure_action: "rollback", monitor: "1s" } } };
    async function join() {
      const token = await lab.docker(1, "swarm", "join-token", "-q", "worker");
      await lab.docker(
        4,
        "swarm",
        "join",
        "--advertise-addr",
        lab.address(4),
        "--token",
        token,
        `${lab.address(1)}:2377`,
      );
      const began = performance.now();
      await waitFor("its guards", async () => (await volumeState(lab, 4, "usual_db")) === "guard");
      return performance.now() - began;
    }
    const daemonTimes = async (stack) =>
      repeat(
        () => timeDeploy(stack),
        (done) => done < deploys / 2,
      );
    const before = await Promise.all([usual, quick].map(daemonTimes));
    const guardedAfter = await join();
    const after = await Promise.all([usual, quick].map(daemonTimes));
    add("A daemon, Docker's delay", usual, [...before[0], ...after[0]]);
    add("A daemon, `failure_action: rollback`", quick, [...before[1], ...after[1]]);
    const { release } = quick;
    const broken = await repeat(
      () => timeDeploy(quick, { environment: { BROKEN: "1" }, release }),
      (done) => done < deploys / 5,
    );
    add("A daemon, a broken release that Swarm rolls back", quick, broken);
    return [
      {
        title: "From a deploy until a kept service writes again",
        columns: ["Case", "Deploys", "Least", "Median", "Most", "Starts without its data, or beside another task"],
        rows,
        notes: [
          `A fourth node joined half way through the deploys with a daemon, and had its guards after ${(guardedAfter / 1000).toFixed(1)} s.`,
        ],
      },
    ];
  } finally {
    await fleet.stop();
    await lab.down();
  }
}
