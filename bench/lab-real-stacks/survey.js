import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Fleet } from "../../test/support/fleet.js";
import { startLab, waitFor } from "../../test/support/lab.js";
import { deployStack, removeServices } from "./deploy.js";
import { mustMove, mustStay } from "./expected.js";
import { installVolumePlugin } from "./volume-plugin.js";

/** The part that needs real engines: each stack runs alone on the lab, and leaves a snapshot. */

const WINDOW_SECONDS = 4;
const SETTINGS = {
  agent: { interval: "1s" },
  load: { window: `${WINDOW_SECONDS}s`, minHistory: "2s" },
  move: { settle: "0" },
};

function measuredSnapshot(swarmopt) {
  return waitFor(
    "every task to be measured",
    async () => {
      const { stdout, stderr } = await swarmopt("snapshot");
      if (stdout === "") throw new Error(stderr);
      const snapshot = JSON.parse(stdout);
      const unmeasured = [...snapshot.nodes, ...snapshot.tasks].find(({ data }) => data !== "measured");
      if (unmeasured) throw new Error(`${unmeasured.service ?? unmeasured.hostname} is ${unmeasured.data}`);
      return snapshot;
    },
    { timeoutMs: 20_000 },
  );
}

/** Asks for a replica to be moved to the node that came back empty. */
async function askToMove(lab, swarmopt, service) {
  const nodesNow = async () => (await lab.runningTasks(service)).map((task) => lab.nodeNumber(task.NodeID));
  const [before, last] = [await nodesNow(), lab.numbers.at(-1)];
  const route = ["--from", `node${before.find((n) => n !== last)}`, "--to", `node${last}`];
  const { code, stderr } = await swarmopt("move", service, ...route);
  return { moved: code === 0 && (await nodesNow()).includes(last), stderr };
}

async function surveyStack(lab, swarmopt, stack, folder) {
  await deployStack(lab, stack);
  // Starting containers is load too, and must leave the window.
  await sleep(WINDOW_SECONDS * 1000);
  const snapshot = await measuredSnapshot(swarmopt);
  writeFileSync(join(folder, `${stack.name}.json`), JSON.stringify(snapshot));

  const faults = [];
  const plan = await swarmopt("plan", "--dry-run", "--allow-restart", "*", "--format", "json", "--iterations", "5");
  for (const { service } of JSON.parse(plan.stdout).moves)
    if (mustStay(stack).includes(service)) faults.push(`A live plan moves ${service}`);
  const explained = await swarmopt("explain", snapshot.services[0].name);
  if (explained.code !== 0) faults.push(explained.stderr);
  for (const name of mustMove(stack)) {
    const { moved, stderr } = await askToMove(lab, swarmopt, name);
    if (!moved) faults.push(`${name} did not move: ${stderr}`);
  }
  return faults;
}

/** Writes NAME.json into `folder` for each stack, and resolves to what went wrong. */
export async function survey(stacks, folder, log) {
  const lab = await startLab({ nodes: 5, managers: 3, name: "swarmopt-stacks" });
  const fleet = new Fleet(lab);
  const swarmopt = (...args) => lab.swarmopt([...args, "--config", fleet.config]);
  let plugin;
  try {
    for (const n of lab.numbers) await lab.cap(n, 2, 1280);
    plugin = await installVolumePlugin(lab, "pxd");
    await fleet.configure(SETTINGS);
    for (const n of lab.numbers) fleet.start(n, n === 1 ? "daemon" : "agent");
    const faults = [];
    for (const stack of stacks) {
      log(stack.name);
      const failed = ({ message, cause }) => [`${stack.name}: ${message} ${cause?.message ?? ""}`];
      faults.push(...(await surveyStack(lab, swarmopt, stack, folder).catch(failed)));
      await removeServices(lab);
    }
    return faults;
  } finally {
    await fleet.stop();
    await lab.down();
    plugin?.close();
  }
}
