// A node is emptied under load, by Docker and by swarmopt.
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../dist/base/collections.js";
import { waitFor } from "../test/support/lab.js";
import { Stage } from "./lab-serving/stage.js";

const DRAINED = 2;
/** Each takes three seconds to start, and has a replica on the node. */
const SERVICES = [
  { name: "web", replicas: 3, on: [2, 3, 4] },
  { name: "api", replicas: 2, on: [2, 3] },
  { name: "admin", replicas: 1, on: [2] },
];
const TARGETS = SERVICES.map(({ name }) => ({ name, host: name, perSecond: 30 }));

const WAYS = {
  "docker node update --availability drain": ({ lab }) =>
    lab.docker(1, "node", "update", "--availability=drain", `node${DRAINED}`),
  "swarmopt drain": (stage) => stage.swarmopt("drain", `node${DRAINED}`, "--yes"),
};

/** Gives the fewest replicas that each service had running, from before `drain` until all is whole again. */
async function fewestDuring({ lab }, drain) {
  const counts = () => Promise.all(SERVICES.map(async ({ name }) => (await lab.runningTasks(name)).length));
  const seen = { fewest: await counts(), over: false };
  const watching = (async () => {
    for (; !seen.over; await sleep(50))
      seen.fewest = (await counts()).map((count, at) => Math.min(count, seen.fewest[at]));
  })();
  try {
    await drain();
    await waitFor("an empty node", async () => (await lab.api(DRAINED, "GET", "/containers/json")).length === 0);
    await waitFor("every replica", async () => (await counts()).every((count, at) => count === SERVICES[at].replicas));
  } finally {
    seen.over = true;
    await watching;
  }
  return seen.fewest;
}

async function play(stage, way) {
  await Promise.all(SERVICES.map((service) => stage.deploy({ ...service, work: 1, startSeconds: 3, checkSeconds: 1 })));
  await stage.warm(TARGETS);
  // Until the agents have seen the containers, nothing says that they keep no data.
  await sleep(5000);
  const draining = await stage.during(() => fewestDuring(stage, () => WAYS[way](stage)));
  await sleep(3000);
  await stage.hush();
  const tallies = SERVICES.map(({ name }) => stage.tally({ from: draining.from, to: Infinity }, name));
  return [
    way,
    SERVICES.map(({ replicas }, at) => `${draining.result[at]} of ${replicas}`).join(", "),
    `${tallies.map(({ failed }) => failed).join(" + ")} of ${sum(tallies.map(({ requests }) => requests))}`,
    ((draining.to - draining.from) / 1000).toFixed(0),
  ];
}

export async function run() {
  const rows = [];
  for (const way of Object.keys(WAYS))
    rows.push(await Stage.with(3, { agent: { interval: "2s" } }, (stage) => play(stage, way)));
  return [{ title: "Draining a node", columns: ["Way", "Fewest replicas", "Failed requests", "Seconds"], rows }];
}
