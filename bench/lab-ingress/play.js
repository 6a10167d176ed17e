// Runs inside test/lab/modern-vm. A service's only replica goes back and forth between two nodes, so that each move
// takes every open connection away. The clients enter the ingress network at both nodes.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Fleet } from "../../test/support/fleet.js";
import { hideConnectionTable } from "../../test/support/kernel.js";
import { finished, startLab, waitFor } from "../../test/support/lab.js";
import { handBack } from "../../test/support/modern-vm.js";
import { deploy } from "../../test/support/workloads.js";
import { importImage, SERVING_IMAGE } from "../lab-serving/image.js";

const { moves, ports } = JSON.parse(process.argv[2]);
const PATIENT = { timeoutMs: 120_000, intervalMs: 2000 };
const say = (text) => console.log(`${Math.round(performance.now() / 1000)} s: ${text}`);

const lab = await startLab({ nodes: 2 });
const fleet = new Fleet(lab);

async function swarmopt(...args) {
  const { code, stdout, stderr } = await fleet.run(1, ...args);
  if (code !== 0) throw new Error(`swarmopt ${args.join(" ")}: ${stdout}${stderr}`);
  return { stdout, stderr };
}

async function deployServices() {
  await importImage(lab);
  say("they have the image");
  await lab.docker(1, "network", "create", "--driver=overlay", "app");
  const flags = [
    "--network=app",
    ...ports.map((port) => `--publish=${port}:${port}`),
    "--update-order=start-first",
    "--stop-signal=SIGCONT",
    "--stop-grace-period=5s",
    "--health-cmd=wget -q -O /dev/null http://127.0.0.1/",
    "--health-start-period=1m",
    "--health-start-interval=1s",
    "--health-interval=30s",
  ];
  const servers = readFileSync(join(import.meta.dirname, "servers.js"), "utf8");
  const command = ["node", "--input-type=module", "--eval", servers];
  await deploy(lab, "web", { on: [1], image: SERVING_IMAGE, workload: { flags, command } });
  const calling = ["sh", "-c", "while :; do wget -q -T 5 -O /dev/null http://web/; sleep 2; done"];
  const onNode2 = ["--network=app", "--constraint=node.hostname==node2"];
  await deploy(lab, "caller", { workload: { flags: onNode2, command: calling } });
}

async function startClients() {
  const targets = JSON.stringify({ hosts: lab.numbers.map(lab.address), ports });
  const clients = lab.spawnOn(1, process.execPath, [join(import.meta.dirname, "clients.js"), targets]);
  const ended = finished(clients);
  clients.stderr.on("data", (text) => say(text.trimEnd()));
  await once(clients.stdout, "data", { signal: AbortSignal.timeout(PATIENT.timeoutMs) });
  return async () => {
    clients.stdin.end();
    return JSON.parse((await ended).stdout.split("\n")[1]);
  };
}

/** Resolves once the old task has ended, by Swarm's word, since that is when its connections break. */
async function move(from, to) {
  await swarmopt("move", "web", "--from", `node${from}`, "--to", `node${to}`);
  const hasLanded = async () => {
    const running = (await lab.tasks("web")).filter(({ Status }) => Status.State === "running");
    return running.length === 1 && running[0].NodeID === lab.nodeId(to);
  };
  await waitFor(`web to run on node${to} alone`, hasLanded, { intervalMs: 500 });
}

const snapshot = async () => JSON.parse((await swarmopt("snapshot")).stdout);

say("two nodes are up");
await deployServices();
const caller = await hideConnectionTable(lab, "caller");
say("the services run");
await fleet.configure({
  agent: { interval: "5s" },
  load: { minHistory: "5s" },
  move: { settle: "0" },
  daemon: { schedule: "0 0 1 1 *" },
});
fleet.start(1, "daemon");
fleet.start(2, "agent");
await waitFor("measurements", async () => (await snapshot()).nodes.every(({ data }) => data === "measured"), PATIENT);
const { stdout: said } = await swarmopt("move", "web", "--from", "node1", "--to", "node2", "--dry-run");
const stopClients = await startClients();
say("the clients are answered");
for (let done = 0; done < moves; done++) {
  await move(1 + (done % 2), 2 - (done % 2));
  say(`move ${done + 1} of ${moves} has landed`);
}
const counts = await stopClients();
say(`the clients counted ${JSON.stringify(counts)}`);
const { traffic } = await snapshot();
// The traffic counts only if the table has stayed hidden.
await lab.script("exec", 2, "sh", "-c", "test -e /proc/$0/net/dev && test ! -e /proc/$0/net/nf_conntrack", caller);
const { ServerVersion, CgroupVersion } = await lab.api(1, "GET", "/info");
handBack({ engine: `Docker ${ServerVersion}, cgroup v${CgroupVersion}`, counts, traffic, said });
// The lab ends with the machine.
process.exit();
