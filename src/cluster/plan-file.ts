import { z } from "zod";
import { readDocument } from "../base/document.js";
import { nameFinder } from "../base/names.js";
import { firstVersion, identifier, parseNumber, spelled, word } from "../base/validate.js";
import type { Plan } from "./plan.js";
import type { Snapshot } from "./snapshot.js";

/** The part of a plan that `apply` acts on. The rest is explanation. */
export type Instructions = Pick<Plan, "id" | "swarmId" | "createdAt" | "moves" | "allowRestart">;

const LIMITS = { bytes: 64 * 1024 ** 2, values: 2_000_000, lists: { moves: 100_000 } };
const CURE = "Save a new one with `swarmopt plan --format json`.";

/** Evens out the ways of writing a time that can be read in one way only: the year first, and a zone. */
function asIsoTime(text: string): string {
  return text
    .trim()
    .toUpperCase()
    .replace(/^(\d{4})[/.](\d\d)[/.]/, "$1-$2-")
    .replace(/^(.{10})[T\s](\d\d:\d\d)(:\d\d)?/, (_, day, time, seconds = ":00") => `${day}T${time}${seconds}`)
    .replace(/\s*(UTC|GMT)$/, "Z")
    .replace(/(?<=:[\d.]+)\s*([+-]\d\d):?(\d\d)?$/, (_, hours, minutes = "00") => `${hours}:${minutes}`);
}

const TIME_ERROR = "expected a time with the year first and a zone, such as 2027-01-04T03:00:00Z";
const time = spelled(asIsoTime, z.iso.datetime({ offset: true, error: TIME_ERROR })).transform((text) =>
  new Date(text).toISOString(),
);

const move = z.object({
  task: identifier,
  service: identifier,
  from: identifier,
  to: identifier,
  reason: z.string().default(""),
  slot: spelled(parseNumber, z.int()).optional(),
  method: word(["overlap", "restart", "with-data"]).optional(),
});

const explanation = z.unknown().optional();

const schema = z
  .object({
    version: firstVersion,
    swarmId: identifier.optional(),
    createdAt: time,
    moves: z.array(move),
    allowRestart: z.array(identifier).default([]),
    // A file's id may be another plan's in this machine's database.
    id: explanation,
    planner: explanation,
    goal: explanation,
    seed: explanation,
    verdict: explanation,
    before: explanation,
    after: explanation,
    gain: explanation,
    leastNodes: explanation,
    methods: explanation,
    nodes: explanation,
    skipped: explanation,
    pinnedShare: explanation,
    unlocks: explanation,
    warnings: explanation,
    alerts: explanation,
    held: explanation,
    window: explanation,
    takenAt: z.never("only a snapshot has this, and a snapshot is no plan").optional(),
    services: z.never("only a snapshot has this, and a snapshot is no plan").optional(),
  } satisfies Record<keyof Plan | "takenAt" | "services", z.ZodType>)
  .transform(({ swarmId, createdAt, moves, allowRestart }) => ({ swarmId, createdAt, moves, allowRestart }));

export function readPlanFile(path: string): Instructions {
  return readDocument(path, { name: "plan", schema, limits: LIMITS, cure: CURE });
}

/** The plan, with each name that differs from the swarm's in letter case or Unicode form alone spelled as there. */
export function spelledAsIn(snapshot: Snapshot, plan: Instructions): Instructions {
  const node = nameFinder(snapshot.nodes.map(({ id }) => id));
  const service = nameFinder(snapshot.services.map(({ name }) => name));
  const moves = plan.moves.map((each) => ({
    ...each,
    service: service(each.service) ?? each.service,
    from: node(each.from) ?? each.from,
    to: node(each.to) ?? each.to,
  }));
  return { ...plan, moves };
}
