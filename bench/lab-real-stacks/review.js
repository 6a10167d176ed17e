import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { CLI } from "../../test/support/lab.js";
import { mustMove, mustStay } from "./expected.js";

/** The part that needs only a stack's snapshot: what `explain` and `plan` make of it. */

const restartFlags = (patterns) => patterns.flatMap((pattern) => ["--allow-restart", pattern]);

function commandsOn(file) {
  const json = async (...args) => {
    const all = [CLI, ...args, "--snapshot", file, "--format", "json"];
    return JSON.parse((await promisify(execFile)(process.execPath, all)).stdout);
  };
  return {
    explain: (name, allowed = []) => json("explain", name, ...restartFlags(allowed)),
    plan: (allowed = [], goal = "balance") =>
      json("plan", "--dry-run", "--iterations", "5", "--goal", goal, ...restartFlags(allowed)),
  };
}

/** Nothing pins it, and some other node would take a replica now. */
const canMove = ({ pins, replicas, nodes }) =>
  pins.length === 0 && nodes.some((node) => node.replicas < replicas && node.refusals.length === 0);

const suggestedRestarts = ({ unlocks, skipped }) => [
  ...new Set(
    [...unlocks, ...skipped.filter(({ remedy }) => remedy?.startsWith("--allow-restart"))].map(
      (entry) => entry.service,
    ),
  ),
];

/** The first thing in a plan that the owner could do. */
function firstAdvice({ moves, unlocks, skipped }, stack) {
  const own = (service) => `\`${service.slice(stack.length + 1)}\``;
  if (moves.length > 0) return `move ${own(moves[0].service)}`;
  if (unlocks.length > 0) return `allow a restart of ${own(unlocks[0].service)}`;
  const held = skipped.find(({ remedy }) => remedy !== undefined);
  return held && `${own(held.service)}: ${held.remedy.replaceAll(`${stack}_`, "")}`;
}

async function safetyFaults(staying, suggested, unpinned, { plan }) {
  const faults = suggested.filter((name) => staying.includes(name)).map((name) => `plan suggests unlocking ${name}`);
  for (const name of staying) if (unpinned.includes(name)) faults.push(`--allow-restart '*' frees ${name}`);
  for (const goal of ["balance", "pack"])
    for (const { service } of (await plan(["*"], goal)).moves)
      if (staying.includes(service)) faults.push(`A plan for ${goal} moves ${service}`);
  return faults;
}

export async function review(stack, file) {
  const { services, tasks } = JSON.parse(readFileSync(file, "utf8"));
  const commands = commandsOn(file);
  const plan = await commands.plan();
  const suggested = suggestedRestarts(plan);
  const [unpinned, free, freed] = [[], [], []];
  for (const { name } of services) {
    const allowed = await commands.explain(name, ["*"]);
    if (allowed.pins.length > 0) continue;
    unpinned.push(name);
    if (canMove(await commands.explain(name))) free.push(name);
    else if (suggested.includes(name) && canMove(allowed)) freed.push(name);
  }

  const staying = mustStay(stack);
  const faults = await safetyFaults(staying, suggested, unpinned, commands);
  const advice = firstAdvice(plan, stack.name);
  if (advice === undefined) faults.push(`plan gives the owner of ${stack.name} nothing to act on`);
  for (const name of mustMove(stack)) if (!free.includes(name)) faults.push(`${name} cannot move by default`);
  return {
    name: stack.name,
    services: services.length,
    placed: services.filter(({ name, mode }) => mode === "replicated" && tasks.some((task) => task.service === name))
      .length,
    free: free.length,
    unlocked: free.length + freed.length,
    moves: plan.moves.length,
    unlockedMoves: (suggested.length > 0 ? await commands.plan(suggested) : plan).moves.length,
    held: staying.length,
    advice,
    faults,
  };
}
