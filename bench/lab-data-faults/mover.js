// Makes one move with data, prints each step's name as it is done, and after `holdAt` waits for a line on stdin.
import { once } from "node:events";
import { readFileSync, writeSync } from "node:fs";
import { settingsSchema } from "../../dist/config/settings.js";
import { moveWithData } from "../../dist/control/actions/move-with-data/action.js";
import { Observer } from "../../dist/control/observing/observer.js";
import { connectSwarm } from "../../dist/docker/swarm.js";
import { Store } from "../../dist/store/store.js";
import { act } from "../../test/support/lab-swarm.js";

const { holdAt, omit = [], ...route } = JSON.parse(process.argv[2]);
const swarm = await connectSwarm();

/** A broken mover leaves out steps, and its jobs open a copy that was never verified. */
function breakMover() {
  const [check, create] = [moveWithData.check.bind(moveWithData), swarm.jobs.create.bind(swarm.jobs)];
  moveWithData.check = async (...args) => {
    const checked = await check(...args);
    return { ...checked, steps: checked.steps.filter(({ name }) => !omit.includes(name)) };
  };
  const sound = readFileSync(new URL("../../dist/job.cjs", import.meta.url), "utf8");
  const broken = sound.replace(/throw new Error\(`[^`]*was never verified`\)/, "");
  if (broken === sound) throw new Error("The break no longer applies to the job");
  swarm.jobs.create = (part, spec) =>
    create(part, part === "configs" ? { ...spec, Data: Buffer.from(broken).toString("base64") } : spec);
}

if (omit.length > 0) breakMover();
const timings = [];
const onStep = async (name) => {
  writeSync(1, `step ${name}\n`);
  timings.push(`${name} ${(performance.now() / 1000).toFixed(1)}`);
  if (name === holdAt) await once(process.stdin, "data");
};
const request = { ...route, observer: new Observer(swarm, Store.inMemory()), settings: settingsSchema.parse({}) };
const outcome = await act(swarm, "move-with-data", { ...request, onStep }).catch(({ message }) => ({
  status: "threw",
  message,
}));
writeSync(1, `outcome ${JSON.stringify({ ...outcome, timings })}\n`);
process.exit(0);
