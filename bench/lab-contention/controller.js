// The product's side: the agent's enforcer, and the daemon's decision without the daemon, which the emulator could not
// switch from one setting to the next in seconds. Each message names whose targets to use, and is answered once they hold.
import { mkdtempSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Enforcer } from "../../dist/agent/limits/enforcer.js";
import { groupApplications } from "../../dist/allocation/live/grouping.js";
import { AlphaR, loadAlphaR } from "../../dist/allocation/model.js";
import { decideTargets, evenTargets } from "../../dist/allocation/targets.js";
import { sum } from "../../dist/base/collections.js";
import { silentLog } from "../../dist/base/log.js";
import { connectDocker } from "../../dist/docker/client.js";
import { readEngineFacts } from "../../dist/docker/local-engine.js";
import { PROTECTED } from "./plan.js";
import { Kernel } from "./stage.js";

const client = await connectDocker({ timeoutMs: 60_000 });
const settings = { agent: { hostRoot: "/" }, dataDir: mkdtempSync("/var/lib/swarmopt-") };
const log = { ...silentLog, warn: (fields, message) => console.log(message, JSON.stringify(fields)) };
const enforcer = new Enforcer({ client, engine: await readEngineFacts(client), settings, log });
void enforcer.run(new AbortController().signal);
const trained = loadAlphaR();
let [kernel, before, model, targets] = [];

function order() {
  const services = [...targets].map(([service, target]) => ({ service, fixed: {}, target }));
  enforcer.take({ manager: "bench", revision: 0, traced: true, lapseAfter: 120_000, services });
}

const counters = () => ({
  at: performance.now() / 1000,
  services: Object.keys(kernel.groups).map((name) => [
    kernel.cpuSeconds(name),
    kernel.bytesWritten(name),
    kernel.waitedSeconds(name),
  ]),
});

/** `traced` are the two applications as their spans would show them. Postgres sends none. */
function decide({ traced, goals }) {
  const now = counters();
  const tenants = Object.entries(kernel.groups).map(([service, { length: tasks }], index) => {
    const [cpu, disk, waited] = now.services[index].map(
      (value, at) => (value - before.services[index][at]) / (now.at - before.at),
    );
    return { service, tasks, cpu, disk, waiting: waited / tasks };
  });
  before = now;
  const members = PROTECTED.map((name) => ({ name, stack: name.split("_")[0] }));
  const applications = groupApplications(members, traced, []).map((each) => ({ ...each, slo: goals[each.name] }));
  const nodes = [{ id: "vm", cores: 2, cpu: sum(tenants.map(({ cpu }) => cpu)), tenants }];
  targets = decideTargets({ applications, nodes, targets }, model);
  order();
}

async function begin({ groups, source, seed }) {
  kernel = new Kernel(groups);
  before = counters();
  model = { trained, untrained: new AlphaR(seed) }[source];
  targets = evenTargets(source ? PROTECTED : []);
  order();
  while (Boolean(enforcer.enforcement?.loop) !== Boolean(source)) await sleep(20);
}

process.on("message", async (message) => {
  if (message.groups) await begin(message);
  else if (model) decide(message);
  process.send({ isBegun: Boolean(message.groups), targets: Object.fromEntries(targets) });
});
process.on("disconnect", () => process.exit());
process.send({});
