import { groupBy } from "../../base/collections.js";
import { nameList } from "../../base/text.js";
import { type Cause, type Exposure, exposures } from "../../planners/explain/survival.js";
import type { Observation } from "../observing/observer.js";
import { schedulerFacts } from "../scheduler-facts.js";
import { type Finding, ok, orElse, warn } from "./finding.js";

type Words = [effect: string, fix: string];

const NOWHERE: Words = [
  "stay down, with nowhere else to run",
  "Let a second node meet its constraints and reservations, with its data on shared storage.",
];

const STRANDED: Record<Cause, Words> = {
  "no-room": NOWHERE,
  global: NOWHERE,
  order: ["stay down, if other services take the room first", "See what is short: swarmopt capacity"],
  path: [
    "stay down, since no other node is known to have the mounted paths",
    "Provide them, and run swarmopt agent there.",
  ],
  quorum: ["stay down, with too few managers left for a restart", "Have three managers, in different zones."],
  "restart-policy": ["stay down, by the restart policy", "Use the condition any, with no max_attempts."],
};

const KEPT: Words = [
  "wait for it, kept with the data there",
  "That is what swarmopt data keep is for. Keep backups, or put the data on shared storage.",
];

function wordsFor({ harm, cause = "no-room" }: Exposure, isKept: boolean): Words {
  if (isKept && harm !== "gap" && cause === "no-room") return KEPT;
  if (harm === "stranded") return STRANDED[cause];
  return harm === "data"
    ? ["restart elsewhere without the data", "Run swarmopt data keep, or put the data on shared storage."]
    : ["be down until restarted on another node", "Run two replicas or more, on different nodes and zones."];
}

/** The same forecast as `swarmopt capacity` gives. */
export function survivalFindings(observation: Observation): Finding[] {
  const found = exposures(observation.snapshot, schedulerFacts(observation));
  const kept = new Set(observation.snapshot.services.flatMap(({ name, keptOn }) => (keptOn ? name : [])));
  const words = (each: Exposure): Words => wordsFor(each, kept.has(each.service));
  const groups = groupBy(found, (each) => `${each.isCertain} ${words(each)[0]} ${each.place}`);
  const findings = [...groups.values()].map((group) => {
    const { place, isCertain } = group[0]!;
    const [effect, fix] = words(group[0]!);
    const names = group.map(({ service }) => service);
    return warn(
      "survival",
      `If ${place} were lost, ${nameList(names, 50)} ${isCertain ? "would" : "may"} ${effect}.`,
      fix,
    );
  });
  return orElse(
    findings,
    ok("survival", "Every service that is running would survive the loss of any one node or zone."),
  );
}
