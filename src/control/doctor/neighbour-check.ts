import { nameList } from "../../base/text.js";
import type { Contention, Slowdown } from "../../contention/slowdown.js";
import type { Finding } from "./finding.js";

/** `explain` tells of any service that is left out. */
const MOST_LINES = { warn: 10, ok: 5 };

function findingOf({ cause, minor, message, cures }: Slowdown): Finding {
  const check = cause === "own-limit" || cause === "held-back" ? "limits" : "neighbours";
  if (minor) return { check, status: "ok", message };
  const [fix, ...otherFixes] = cures.map(({ command, effect }) => `${command} (${effect})`);
  return { check, status: "warn", message, fix, otherFixes };
}

function listed(slowdowns: readonly Slowdown[], status: "warn" | "ok"): Finding[] {
  const rest = [...new Set(slowdowns.slice(MOST_LINES[status]).map(({ service }) => service))];
  const more: Finding = { check: "neighbours", status, message: `Also waiting: ${nameList(rest, 20)}.` };
  if (status === "warn") more.fix = "swarmopt explain SERVICE";
  return [...slowdowns.slice(0, MOST_LINES[status]).map(findingOf), ...(rest.length > 0 ? [more] : [])];
}

/** `onlyHere` is the hostname of the one node that was measured, where no daemon runs. */
export function checkNeighbours({ slowdowns, window, unmeasured }: Contention, onlyHere?: string): Finding[] {
  const serious = slowdowns.filter(({ minor }) => !minor);
  const minor = slowdowns.filter((each) => each.minor);
  const isCalm = serious.every(({ cause }) => cause.startsWith("own-"));
  const isBlind = onlyHere !== undefined && unmeasured.includes(onlyHere);
  const where = onlyHere === undefined ? (unmeasured.length > 0 ? " that is measured" : "") : ` on ${onlyHere}`;
  const how =
    onlyHere === undefined
      ? "That needs an agent of this release, which can read the node's cgroups and /proc."
      : "That needs a daemon, and an agent on each other node.";
  const notes = [
    ...(isCalm && !isBlind ? [`No service${where} was slowed by another in the last ${window} s.`] : []),
    ...(unmeasured.length > 0 ? [`Waiting is not measured on ${nameList(unmeasured)}. ${how}`] : []),
  ];
  return [
    ...listed(serious, "warn"),
    ...(notes.length > 0 ? [{ check: "neighbours", status: "ok", message: notes.join(" ") } as const] : []),
    ...listed(minor, "ok"),
  ];
}
