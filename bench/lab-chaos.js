// Faults and deploys in the middle of moves, on three managers and two workers. docs/contributing/moving.md gives the method.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { CHECKS, eventsIn, findingsIn, tally } from "./lab-chaos/check/index.js";
import { play } from "./lab-chaos/play.js";

const SECONDS = 160;
const OUTAGES = ["kill leader", "cut worker", "kill -9 daemon for good", "cut leader", "kill worker"];

/** An outage stops all moves for up to half a minute, so a run has three. Two seeds in a row meet every kind. */
function faultsFor(seed) {
  const [first, second, third] = [0, 1, 2].map((index) => OUTAGES[(3 * seed + index) % OUTAGES.length]);
  return ["kill -9 daemon", first, "SIGTERM daemon", second, "kill -9 daemon", third, "SIGTERM daemon"];
}

/** With CHAOS_RECORDS, each run is saved in that folder, and one that is there already is only checked again. */
async function recordOf(seed, log) {
  const folder = process.env.CHAOS_RECORDS;
  const file = folder && `${folder}/seed-${seed}.json`;
  if (file && existsSync(file)) return JSON.parse(readFileSync(file, "utf8"));
  const record = await play({ seed, seconds: SECONDS, faults: faultsFor(seed), log });
  if (file) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(file, JSON.stringify(record));
  }
  return record;
}

function summaryOf(seed, record) {
  const findings = findingsIn(record);
  const second = (at) => Math.round((at - record.began) / 1000);
  return {
    seed,
    events: record.failure ? {} : tally(eventsIn(record)),
    found: tally(findings.map(({ check }) => check)),
    notes: findings.map(({ at, what }) => `Seed ${seed}, second ${second(at)}: ${what}.`),
  };
}

function tableOf(title, runs, key, always = []) {
  const names = new Set([...always, ...runs.flatMap((each) => Object.keys(each[key])).toSorted()]);
  const row = (name) => {
    const counts = runs.map((each) => each[key][name] ?? 0);
    return [name, ...counts, counts.reduce((total, count) => total + count)];
  };
  return { title, columns: ["", ...runs.map(({ seed }) => `seed ${seed}`), "total"], rows: [...names].map(row) };
}

export async function run({ log, progress }) {
  const runs = [];
  for (const seed of (process.env.CHAOS_SEEDS ?? "1,2").split(",").map(Number)) {
    const summary = summaryOf(seed, await recordOf(seed, log));
    runs.push(summary);
    progress(tableOf(`Seed ${seed}: what happened`, [summary], "events"));
    log(summary.notes.join("\n") || `seed ${seed}: no finding`);
  }
  const notes = runs.flatMap((each) => each.notes);
  if (notes.length > 0) process.exitCode = 1;
  return [
    tableOf("Chaos: what happened", runs, "events"),
    { ...tableOf("Chaos: what the checker found", runs, "found", CHECKS), notes },
  ];
}
