// Faults and deploys in the middle of moves, on three managers and two workers. docs/moving.md gives the method.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { eventsIn, findingsIn, RULES, tally } from "./lab-chaos/check/index.js";
import { play } from "./lab-chaos/play.js";

const SECONDS = 200;
const OUTAGES = ["kill leader", "cut worker", "kill -9 daemon for good", "cut leader", "kill worker"];
const SIGNALS = ["kill -9 daemon", "SIGTERM daemon"];

/** An outage stops all moves for up to half a minute, so a run has two, and the seeds take turns. */
function faultsFor(seed) {
  const [first, second] = [0, 1].map((index) => OUTAGES[(2 * seed + index) % OUTAGES.length]);
  return [...SIGNALS, first, ...SIGNALS, second, ...SIGNALS];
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

export async function run({ log }) {
  const seeds = (process.env.CHAOS_SEEDS ?? "1,2,3,4,5,6,7").split(",").map(Number);
  const runs = [];
  for (const seed of seeds) {
    const record = await recordOf(seed, log);
    const findings = findingsIn(record);
    const counts = tally([...eventsIn(record), ...findings.map(({ rule }) => rule)]);
    const second = (at) => Math.round((at - record.began) / 1000);
    runs.push({ counts, notes: findings.map(({ at, what }) => `Seed ${seed}, second ${second(at)}: ${what}.`) });
  }
  const row = (name) => {
    const counts = runs.map((each) => each.counts[name] ?? 0);
    return [name, ...counts, counts.reduce((total, count) => total + count)];
  };
  const columns = ["", ...seeds.map((seed) => `seed ${seed}`), "total"];
  const events = [...new Set(runs.flatMap(({ counts }) => Object.keys(counts)))].filter((name) => !(name in RULES));
  const notes = runs.flatMap((each) => each.notes);
  if (notes.length > 0) process.exitCode = 1;
  return [
    { title: "Chaos: what happened", columns, rows: events.toSorted().map(row) },
    { title: "Chaos: what the checker found", columns, rows: Object.keys(RULES).map(row), notes },
  ];
}
