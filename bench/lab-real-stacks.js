// Deploys public stack files on a lab with stand-in images, and puts them through `explain` and `plan`. Needs root.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readStacks } from "./lab-real-stacks/deploy.js";
import { review } from "./lab-real-stacks/review.js";
import { survey } from "./lab-real-stacks/survey.js";

const COLUMNS = {
  services: "Services",
  placed: "Replicated and running",
  free: "Can move",
  unlocked: "After unlocks",
  moves: "Moves",
  unlockedMoves: "Moves after unlocks",
  held: "Must stay, and do",
};

function tableOf(reviews) {
  const keys = Object.keys(COLUMNS);
  const totals = keys.map((key) => reviews.reduce((total, found) => total + found[key], 0));
  return {
    title: "Services that can move in public stacks",
    columns: ["Stack", ...Object.values(COLUMNS), "First advice"],
    rows: [
      ...reviews.map((found) => [found.name, ...keys.map((key) => found[key]), found.advice]),
      ["All", ...totals, ""],
    ],
    notes: ["The voting app's `vote` and `worker` were each moved on the lab."],
  };
}

export async function run({ data, short, log }) {
  if (data === undefined) throw new Error("There are no stack files");
  const stacks = readStacks(join(data, "data/stacks")).filter(({ name }) => !short || name === "voting-app");
  const kept = process.env.KEEP_SNAPSHOTS;
  const folder = kept ?? mkdtempSync(join(tmpdir(), "swarmopt-stacks-"));
  mkdirSync(folder, { recursive: true });
  try {
    const faults = await survey(stacks, folder, log);
    if (faults.length > 0) throw new Error(faults.join("\n"));
    log("reviewing the snapshots");
    const reviews = await Promise.all(stacks.map((stack) => review(stack, join(folder, `${stack.name}.json`))));
    faults.push(...reviews.flatMap((found) => found.faults));
    if (faults.length > 0) throw new Error(faults.join("\n"));
    return [tableOf(reviews)];
  } finally {
    if (kept === undefined) rmSync(folder, { recursive: true });
  }
}
