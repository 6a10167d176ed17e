import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { finished, IMAGE, waitFor } from "../../test/support/lab.js";
import { variablesOf, wantedLabels, withStandIns } from "./stand-ins.js";

export function readStacks(folder) {
  return readdirSync(folder)
    .filter((file) => /\.ya?ml$/.test(file))
    .map((file) => {
      // wordpress.yml lacks this brace as published, and Docker refuses it.
      const text = readFileSync(join(folder, file), "utf8").replace(/(\$\{\w+)`/g, "$1}`");
      return { name: file.replace(/\.ya?ml$/, ""), variables: variablesOf(text), ...parse(text, { merge: true }) };
    });
}

function tagEverywhere(lab, image) {
  const [, repo, tag = "latest"] = /^(.+?)(?::([^:/]+))?$/.exec(image);
  const query = new URLSearchParams({ repo, tag });
  return Promise.all(lab.numbers.map((n) => lab.api(n, "POST", `/images/${IMAGE}/tag?${query}`)));
}

/** Swarm refuses an update if the node has changed since it was read, so it is tried again. */
function updateNode(lab, n, ...flags) {
  return waitFor(`node${n} to be updated`, () => lab.docker(1, "node", "update", ...flags, `node${n}`), {
    timeoutMs: 10_000,
  });
}

/** A label that only global services ask for says where their one copy goes, so only the first node gets it. */
async function labelNode(lab, n, { services }) {
  const asking = Object.values(services).filter(({ deploy }) => n === 1 || deploy?.mode !== "global");
  const flags = wantedLabels(asking).map((label) => `--label-add=${label}`);
  if (flags.length > 0) await updateNode(lab, n, ...flags);
}

function allRunning(lab, name) {
  let short;
  const probe = async () => {
    const services = await lab.api(1, "GET", "/services?status=true");
    short = services.filter(({ ServiceStatus }) => ServiceStatus.RunningTasks !== ServiceStatus.DesiredTasks);
    return short.length === 0;
  };
  return waitFor(`${name} to run`, probe, { intervalMs: 500, timeoutMs: 90_000 }).catch(async () => {
    const errors = (await lab.tasks(short[0].ID)).map(({ Status }) => Status.Err);
    throw new Error(`${short[0].Spec.Name} does not run: ${errors.find(Boolean)}`);
  });
}

/** Deploys while the last node is paused, which then returns empty, as after a reboot. */
export async function deployStack(lab, stack, options) {
  const folder = join(lab.directory, "stacks", stack.name);
  mkdirSync(folder, { recursive: true });
  const adapted = withStandIns(stack, folder, options);
  writeFileSync(join(folder, "stack.json"), JSON.stringify(adapted));
  for (const image of new Set(Object.values(adapted.services).map((service) => service.image)))
    await tagEverywhere(lab, image);
  await Promise.all(lab.numbers.map((n) => labelNode(lab, n, stack)));

  const setLast = (availability) => updateNode(lab, lab.numbers.at(-1), `--availability=${availability}`);
  await setLast("pause");
  const args = ["stack", "deploy", "--resolve-image=never", "-c", join(folder, "stack.json"), stack.name];
  const { code, stderr } = await finished(lab.spawnOn(1, "docker", args, { env: stack.variables }));
  if (code !== 0) throw new Error(stderr);
  await allRunning(lab, stack.name);
  await setLast("active");
  await allRunning(lab, stack.name);
}

export async function removeServices(lab) {
  for (const { ID } of await lab.api(1, "GET", "/services")) await lab.api(1, "DELETE", `/services/${ID}`);
  const containers = async () =>
    (await Promise.all(lab.numbers.map((n) => lab.api(n, "GET", "/containers/json")))).flat();
  await waitFor("the containers to end", async () => (await containers()).length === 0, { intervalMs: 300 });
}
