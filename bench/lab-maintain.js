// Every node of a swarm is switched off and on under load, by swarmopt and by a plain loop. ONLY=swarmopt runs one way.
import { setTimeout as sleep } from "node:timers/promises";
import { sum } from "../dist/base/collections.js";
import { waitFor } from "../test/support/lab.js";
import { SERVERS, Site, WRITERS } from "./lab-maintain/site.js";

/** The harness reboots a node within five seconds of the command, so the default waits would only add time. */
const WAITS = ["--wait-down=7s", "--stay-up=2s"];

async function bySwarmopt(site, nodes, log) {
  const { lab, fleet, power } = site;
  const skip = lab.numbers.filter((n) => !nodes.includes(n)).map((n) => `--skip=node${n}`);
  const flags = ["--all", "--yes", ...WAITS, ...skip, "--run", power.command];
  const runOn = async (n) => {
    const { code, stdout, stderr } = await fleet.run(n, "maintain", ...flags, `--data-dir=${lab.dataDir}/node${n}`);
    log(`on node${n}, exit ${code}:\n${stdout}${stderr}`);
    return code === 0;
  };
  const leader = await site.leader();
  if (await runOn(leader)) return;
  if (power.reboots.at(-1)?.n !== leader) throw new Error("maintain stopped before its own node went down");
  const other = (leader % 3) + 1;
  await waitFor("a new leader", () => lab.api(other, "GET", "/nodes"));
  if (!(await runOn(other))) throw new Error("maintain could not be resumed");
}

/** In its best form: the same order, and it waits for replacements before each reboot and for health after it. */
async function byPlainLoop(site, nodes) {
  const { lab, power } = site;
  const leader = await site.leader();
  const rank = (n) => (n === leader ? 2 : Number(n <= 3));
  for (const n of nodes.toSorted((a, b) => rank(a) - rank(b))) {
    const via = (n % 3) + 1;
    const set = (to) => waitFor(to, () => lab.docker(via, "node", "update", `--availability=${to}`, `node${n}`));
    await set("drain");
    const isEmpty = async () => (await lab.docker(n, "ps", "-q", "--filter=label=com.docker.swarm.task")) === "";
    await waitFor("an empty node", isEmpty);
    await site.whole({ but: "pinned" });
    await power.reboot(n);
    await waitFor("the node", async () => {
      const { Status, ManagerStatus, UpdatedAt } = await lab.api(via, "GET", `/nodes/node${n}`);
      const hasConnected = Date.parse(UpdatedAt) > power.reboots.at(-1).offAt;
      return hasConnected && Status.State === "ready" && ManagerStatus?.Reachability !== "unreachable";
    });
    await set("active");
    await site.whole();
  }
}

const WAYS = { "swarmopt maintain --all": bySwarmopt, "drain, reboot, activate": byPlainLoop };

async function play(site, way, nodes, log) {
  await site.everyClientAnswers();
  const [from, before] = [Date.now(), await site.taskCounts()];
  await WAYS[way](site, nodes, log);
  const to = Date.now();
  await site.whole();
  await sleep(2000);
  const isDue = ({ due }) => due >= from;
  await site.hush();
  const answers = site.answers.filter(isDue);
  const failed = answers.filter(({ ok }) => !ok);
  const reboots = site.power.reboots.filter(({ askedAt }) => askedAt >= from);
  const second = (time) => Math.round((time - from) / 1000);
  log(`${way}: off at ${reboots.map(({ n, offAt }) => `${second(offAt)} s (node${n})`).join(", ")}`);
  log(
    `failed at ${[...new Set(failed.map(({ name, due, n }) => `${second(due)} s (${name} from node${n})`))].join(", ")}`,
  );
  const writes = await Promise.all(WRITERS.map(({ name }) => site.writesOf(name, from)));
  const quorum = site.quorumSince(from);
  return [
    way,
    reboots.map(({ n }) => n).join(", "),
    `${SERVERS.map(({ name }) => failed.filter((each) => each.name === name).length).join(" + ")} of ${answers.length}`,
    `${quorum.fewest} of 3`,
    (quorum.longestSilence / 1000).toFixed(0),
    `${writes.map(({ lost }) => lost).join(" + ")} of ${sum(writes.map(({ acknowledged }) => acknowledged))}`,
    writes.map(({ longestGap }) => longestGap).join(", "),
    before.join(" "),
    (await site.taskCounts()).join(" "),
    second(to),
  ];
}

export async function run({ short, log, progress }) {
  const table = {
    title: "Rebooting every node",
    columns: [
      "Way",
      "Nodes rebooted",
      "Failed requests",
      "Fewest managers",
      "Longest without a leader, s",
      "Lost writes",
      "Longest without a write, s",
      "Tasks before",
      "Tasks after",
      "Seconds",
    ],
    rows: [],
    notes: [
      `Requests are to ${SERVERS.map(({ name, replicas }) => `${name} (${replicas})`).join(", ")}. Writes are by a service with no constraint, and by one that is constrained to its node.`,
    ],
  };
  // The plain loop goes second, since it leaves the swarm uneven and data behind.
  await Site.with(async (site) => {
    for (const way of Object.keys(WAYS).filter((each) => each.includes(process.env.ONLY ?? ""))) {
      table.rows.push(await play(site, way, short ? [1] : site.lab.numbers, log));
      progress(table);
    }
  });
  return [table];
}
