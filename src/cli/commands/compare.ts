import { accessSync, constants, existsSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { z } from "zod";
import { codeOf, messageOf, UserError } from "../../base/errors.js";
import { percent } from "../../base/text.js";
import { DAY, formatDuration, MINUTE, SECOND } from "../../base/units.js";
import { spelled, validate, word } from "../../base/validate.js";
import { PLANNER_NAMES } from "../../config/sections/plan.js";
import { duration, integer, share } from "../../config/values.js";
import { compare } from "../../simulation/replay/compare.js";
import { PEAK, sampleOf, type Scenario, scenarioOfHistory, scenarioOfTrace } from "../../simulation/replay/scenario.js";
import { readTrace } from "../../simulation/replay/trace-file.js";
import { TRACE_LIMITS } from "../../simulation/replay/trace/reading.js";
import type { Invocation, Run } from "../command.js";
import { paragraphs, table, wrap } from "../render/table.js";
import { reportPage } from "../report/page.js";
import {
  COLUMNS,
  FRONTIER_COLUMNS,
  frontierRowsOf,
  headline,
  legend,
  peerNotes,
  plannerNotes,
  rowsOf,
} from "../report/summary.js";
import { verdictOf } from "../report/verdict.js";
import { note, printResult } from "../terminal.js";

type Source = { scenario: Scenario; name: string; notes: string[] };

const REPLICAS_A_NODE = 15;
const LEAST_HISTORY_STEPS = 6;
const ALL_PLANNERS = ["auto", ...PLANNER_NAMES] as const;
const PLANNER_LIST = spelled((names) => names.split(","), z.array(word(ALL_PLANNERS)));
const TRACE_FLAGS = ["nodes", "replicas", "cpu-peak", "memory-peak", "step"];

function flagValue<T>({ text }: Invocation, name: string, schema: z.ZodType<T, unknown>): T | undefined {
  const given = text(name);
  return given === undefined ? undefined : validate(schema, given, `--${name}`, "See `swarmopt compare --help`.");
}

function fromTrace(path: string, last: number, invocation: Invocation): Source {
  const { seed } = invocation.settings.plan;
  const given = flagValue(invocation, "step", duration(SECOND, DAY));
  const cpu = flagValue(invocation, "cpu-peak", share) ?? PEAK.cpu;
  const memory = flagValue(invocation, "memory-peak", share) ?? PEAK.memory;
  const { replicas: trace, step: titled, notes: remarks } = readTrace(path);
  const step = given ?? titled ?? 5 * MINUTE;
  if (step < SECOND || step > DAY)
    throw new UserError(
      `The samples of ${path} are ${formatDuration(step)} apart, and a step is from 1 s to a day. Choose one with --step.`,
    );
  if (given === undefined && titled !== undefined)
    remarks.push(`The samples are ${formatDuration(step)} apart, as their titles say (--step).`);
  for (const remark of remarks) note(remark);
  const wanted = flagValue(invocation, "replicas", integer(1, TRACE_LIMITS.replicas));
  const fitting = Math.ceil(Math.min(wanted ?? Infinity, trace.length) / REPLICAS_A_NODE);
  const nodes = flagValue(invocation, "nodes", integer(2, 1000)) ?? Math.min(20, Math.max(3, fitting));
  const steps = Math.max(2, Math.round(last / step));
  const sample = sampleOf(trace, wanted ?? REPLICAS_A_NODE * nodes, seed, steps);
  const notes = [`Load is scaled so that the whole swarm peaks at ${percent(cpu)} CPU and ${percent(memory)} memory.`];
  if (sample.length < trace.length)
    notes.push(`The replicas are a sample of the trace's ${trace.length} (--replicas).`);
  return {
    scenario: scenarioOfTrace(sample, { nodes, peak: { cpu, memory }, step, seed }),
    name: basename(path),
    notes,
  };
}

async function fromHistory(last: number, { settings, text }: Invocation): Promise<Source> {
  const stray = TRACE_FLAGS.find((flag) => text(flag) !== undefined);
  if (stray) throw new UserError(`--${stray} is for a trace file. Name one, or drop the flag to replay the history.`);
  const { Store } = await import("../../store/store.js");
  const { readLoadHistory } = await import("../../store/load-history.js");
  const from = Math.max(0, Date.now() - last);
  const history = await Store.using(settings.dataDir, "read", (store) => readLoadHistory(store.database, from));
  if (history.times.length < LEAST_HISTORY_STEPS || !history.replicas.some(({ slot }) => slot > 0))
    throw new UserError(
      `There is too little load history in ${settings.dataDir} to replay. Let swarmopt daemon and the agents run ` +
        "for half an hour or more, or name a trace: swarmopt compare load.csv (see docs/guides/compare.md).",
    );
  return { scenario: scenarioOfHistory(history), name: "this swarm's history", notes: [] };
}

function writing(path: string, work: () => void): void {
  try {
    work();
  } catch (error) {
    const cause = codeOf(error) === "ENOENT" ? "there is no such folder" : (codeOf(error) ?? messageOf(error));
    throw new UserError(`Cannot write the report ${path}: ${cause}. Name another file with --report, or none.`);
  }
}

/** Checked first, so that a long replay is not lost. */
function reportPath({ text }: Invocation): string | undefined {
  const given = text("report") ?? "swarmopt-compare.html";
  if (given.toLowerCase() === "none") return undefined;
  const path = resolve(given);
  if (path === resolve(text("trace") ?? "")) throw new UserError("--report must name a new file, not what is read.");
  writing(path, () => {
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
    if (existsSync(path) && statSync(path).isDirectory()) throw new Error("it is a folder");
  });
  return path;
}

/** One line that is rewritten at a terminal, and elsewhere a line for each contender. */
function progressMeter(): (name: string, done: number) => void {
  let shown = "";
  return (name, done) => {
    const line = process.stderr.isTTY ? `Replaying ${name}: ${percent(done)}` : `Replaying ${name}...`;
    if (process.stderr.isTTY && (line !== shown || done === 1))
      process.stderr.write(`\r\u001b[K${done < 1 ? line : ""}`);
    else if (line !== shown) note(line);
    shown = line;
  };
}

const capitals = (columns: string[]): string[] => columns.map((column) => column.toUpperCase());

export const run: Run = async (invocation) => {
  const { settings, format, text } = invocation;
  const planners = flagValue(invocation, "planner", PLANNER_LIST) ?? ALL_PLANNERS;
  const last = flagValue(invocation, "last", duration(MINUTE, 3650 * DAY)) ?? Infinity;
  const trace = text("trace");
  const source = trace === undefined ? await fromHistory(last, invocation) : fromTrace(trace, last, invocation);
  const report = reportPath(invocation);

  const comparison = await compare(source.scenario, settings, [...new Set(planners)], progressMeter());
  const title = headline(comparison, source.name);
  const verdict = verdictOf(comparison, settings.plan.planner);
  const notes = [legend(comparison), ...source.notes, ...peerNotes(comparison), ...plannerNotes(comparison)];
  const results = comparison.results.map((result) => ({ ...result, series: undefined }));
  printResult(
    format,
    { ...comparison, results, verdict, report },
    paragraphs(
      [verdict.headline, ...verdict.reasons].flatMap((line) => wrap(line)),
      wrap(title),
      table(capitals(COLUMNS), rowsOf(comparison)),
      table(capitals(FRONTIER_COLUMNS), frontierRowsOf(comparison)),
      notes.flatMap((line) => wrap(line)),
      verdict.next === undefined ? [] : [verdict.next],
    ),
  );
  if (report === undefined) return;
  writing(report, () => writeFileSync(report, reportPage(comparison, title, verdict, notes)));
  note(`Report: ${report}`);
};
