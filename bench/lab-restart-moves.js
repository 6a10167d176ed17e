// What a move by restart costs a client: the old task stops before the new one starts.
import { setTimeout as sleep } from "node:timers/promises";
import { percentile, sum } from "../dist/base/collections.js";
import { Stage } from "./lab-serving/stage.js";

const SERVICES = [
  { name: "lone", replicas: 1, on: [2] },
  { name: "trio", replicas: 3, on: [2, 3, 4] },
];
const FLAGS = ["--update-order=stop-first", "--label=swarmopt.move=restart"];
const PER_SECOND = 30;

/** Gives for how many seconds Swarm listed fewer running replicas than the service asks for. */
async function secondsShort({ lab }, { name, replicas }, work) {
  const seen = { short: 0, over: false };
  const watching = (async () => {
    for (let last = Date.now(); !seen.over; await sleep(50)) {
      const isShort = (await lab.runningTasks(name)).length < replicas;
      const now = Date.now();
      if (isShort) seen.short += now - last;
      last = now;
    }
  })();
  try {
    await work();
  } finally {
    seen.over = true;
    await watching;
  }
  return seen.short / 1000;
}

/** From the first request of a run of failures to the next that was answered, for the longest such run. */
function longestOutage(answers) {
  let [longest, since] = [0, undefined];
  for (const { due, ok } of answers.toSorted((a, b) => a.due - b.due)) {
    longest = Math.max(longest, due - (since ?? due));
    since = ok ? undefined : (since ?? due);
  }
  return longest / 1000;
}

async function moveOnce(stage, service, turn) {
  const { name } = service;
  const hosts = (await stage.lab.runningTasks(name)).map((task) => stage.lab.nodeNumber(task.NodeID));
  const empty = stage.workers.filter((n) => !hosts.includes(n));
  const [from, to] = [hosts, empty].map((nodes) => `node${nodes.toSorted((a, b) => a - b)[turn % nodes.length]}`);
  const stretch = await stage.during(async () => {
    stage.offer([{ name, host: name, perSecond: PER_SECOND }]);
    const short = await secondsShort(stage, service, () => stage.swarmopt("move", name, "--from", from, "--to", to));
    // The client's node may hear of the new task a little later.
    await sleep(1000);
    return short;
  });
  await stage.hush();
  return { short: stretch.result, outage: longestOutage(stage.answersIn(stretch)), ...stage.tally(stretch) };
}

function rowOf({ replicas }, moves) {
  const all = (key) => moves.map((move) => move[key]);
  const range = (key) => {
    const [median, least, most] = [percentile(all(key), 50), Math.min(...all(key)), Math.max(...all(key))];
    return `${median.toFixed(1)}${moves.length > 1 ? ` (${least.toFixed(1)} to ${most.toFixed(1)})` : ""}`;
  };
  return [replicas, moves.length, range("short"), range("outage"), `${sum(all("failed"))} of ${sum(all("requests"))}`];
}

export async function run({ short, moves: turns = short ? 1 : 10, progress }) {
  const columns = ["Replicas", "Moves", "A replica short, s", "No answer, s", "Failed requests"];
  const each = { title: "Each move", columns, rows: [] };
  const moves = SERVICES.map(() => []);
  await Stage.with(4, { agent: { interval: "2s" } }, async (stage) => {
    await Promise.all(SERVICES.map((service) => stage.deploy({ ...service, checkSeconds: 1, flags: FLAGS })));
    await stage.warm(SERVICES.map(({ name }) => ({ name, host: name, perSecond: PER_SECOND })));
    for (let turn = 0; turn < turns; turn++)
      for (const [at, service] of SERVICES.entries()) {
        moves[at].push(await moveOnce(stage, service, turn));
        each.rows.push(rowOf(service, moves[at].slice(-1)));
        progress(each);
      }
  });
  const rows = SERVICES.map((service, at) => rowOf(service, moves[at]));
  return [{ title: "Moves by restart", columns, rows, notes: ["Seconds are medians of a move, with their range."] }];
}
