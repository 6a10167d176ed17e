import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../../dist/base/random.js";
import { MANAGERS } from "./stage.js";

export const STEPS = "journal guard tie copy close stop verify commit open start scrub tidy".split(" ");

/** An engine that is back sooner is taken for its own ghost, and its overlay networks stay broken. No machine boots so fast. */
const GOSSIP_NOTICES = 7000;

async function powerCycle(lab, n, outage) {
  await lab.kill(n);
  await sleep(Math.max(outage, GOSSIP_NOTICES));
  await lab.start(n);
}

/** Each resolves when the fault is over. */
export const FAULTS = {
  "kill swarmopt": ({ mover }) => mover.kill(),
  "kill the source": ({ lab, from, outage }) => powerCycle(lab, from, outage),
  "kill the target": ({ lab, to, outage }) => powerCycle(lab, to, outage),
  "kill the leader": ({ lab, leader, outage }) => powerCycle(lab, leader, outage),
  async "cut the link"({ lab, either, outage }) {
    await lab.cut(either);
    await sleep(outage);
    await lab.heal(either);
  },
  "fill the target's disk": ({ stage, to, outage }) => stage.fillDisk(to, outage),
  "redeploy the stack": ({ stage, manager }) => stage.stack.deploy({ through: manager }),
};

/** Every fault after every step, and then random pairs up to `moves`, in a seeded order. */
export function scenesFor(seed, moves) {
  const random = new Random(seed);
  const grid = Object.keys(FAULTS).flatMap((fault) => STEPS.map((step) => ({ fault, step })));
  const shuffled = () =>
    grid
      .map((scene) => [random.next(), scene])
      .sort(([a], [b]) => a - b)
      .map(([, scene]) => scene);
  return Array.from({ length: Math.ceil(moves / grid.length) }, shuffled)
    .flat()
    .slice(0, moves)
    .map((scene) => ({
      ...scene,
      // Half of the faults begin between two steps, and the others somewhere in the next.
      delay: random.next() < 0.5 ? 0 : 100 + 700 * random.next(),
      outage: random.next() < 0.2 ? 6000 : 1500 * random.next(),
      side: Number(random.next() < 0.5),
    }));
}

export async function playScene(stage, { fault, step, delay = 0, outage = 500, side = 0 }) {
  const { lab } = await stage.settle();
  const [leader, route, began] = [await stage.leader(), await stage.route(), performance.now()];
  const manager = MANAGERS.find((n) => n !== leader);
  const endWatch = stage.watchNodes(manager);
  const mover = stage.move(manager, route, { holdAt: step });
  const isReached = await mover.held;
  if (isReached) {
    if (delay > 0) mover.go();
    await sleep(delay);
    const over = FAULTS[fault]({
      stage,
      lab,
      mover,
      manager,
      leader,
      from: route[0],
      to: route[1],
      either: route[side],
      outage,
    });
    if (delay === 0) await sleep(150).then(mover.go);
    await over;
  }
  const outcome = await mover.ended;
  await stage.awaitReturns();
  const { said, left } = await stage.recover(manager, { always: fault === "redeploy the stack" });
  said.push(...(await endWatch()));
  const hasMoved = (await stage.route())[0] === route[1];
  return { fault, step, isReached, outcome, said, left, hasMoved, seconds: (performance.now() - began) / 1000 };
}

/** Movers with steps left out, and what the checker must find in each. */
export const BREAKS = [
  { title: "Does not wait for the stop or the last pass", omit: ["verify"], finds: ["lost write", "two writers"] },
  {
    title: "Does not verify a copy that has lost a file",
    omit: ["stop", "verify"],
    loses: "file3",
    finds: ["empty or partial volume"],
  },
  { title: "Does not tidy up", omit: ["tidy"], finds: ["left behind"] },
];

export async function playBreak(stage, { omit, loses }, index) {
  await stage.stack?.remove();
  await stage.deploy(`broken${index}`, omit.includes("stop") ? 0 : 100);
  const route = await stage.route();
  const mover = stage.move(1, route, { omit, holdAt: "commit", timeoutMs: 20_000 });
  await mover.held;
  if (loses)
    await stage.lab.script(
      "exec",
      route[1],
      "sh",
      "-c",
      `rm ${stage.lab.directory}/node${route[1]}/data/swarmopt/move-*/data/${loses}`,
    );
  mover.go();
  await mover.ended;
  const { left } = await stage.recover(1, { tries: 1 });
  return [...new Set([...stage.judge().findings, ...left].map(({ kind }) => kind))];
}
