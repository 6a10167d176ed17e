import { groupBy } from "../../base/collections.js";
import { plural, shellWord } from "../../base/text.js";
import { MINUTE } from "../../base/units.js";
import type { AlertKind } from "../../config/sections/notify.js";
import type { NumberedEvent } from "../../store/events.js";
import type { LoggedMove } from "../../store/move-log.js";

/** Which events are told, and what to run about each. */

/**
 * A condition `began` and later `ended`, under one `key`. Anything else just `happened`.
 * Every manager sees a `shared` one, and gives it the same key.
 */
export type Alert = {
  kind: AlertKind;
  key: string;
  state: "began" | "ended" | "happened";
  shared: boolean;
  at: number;
  subject: string;
  title: string;
  message: string;
  command: string;
};

type Wording = [title: string, command: string];
type Condition = {
  kind: AlertKind;
  began: string[];
  ended: string[];
  words: (name: string, quoted: string, kind: string) => [Wording, Wording];
};

const CONDITIONS: Record<string, Condition> = {
  "crash-loop": {
    kind: "crash-loop",
    began: ["began"],
    ended: ["ended"],
    words: (name, quoted) => [
      [`${name} is in a crash loop`, `docker service logs --tail 50 ${quoted}`],
      [`The crash loop of ${name} has ended`, `swarmopt history --service ${quoted}`],
    ],
  },
  node: {
    kind: "node-down",
    began: ["down"],
    ended: ["back", "removed"],
    words: (name, quoted, kind) => [
      [`${name} is down`, `docker node ps ${quoted}`],
      [`${name} ${kind === "back" ? "is back" : "has left the swarm"}`, "swarmopt plan"],
    ],
  },
  heat: {
    kind: "node-hot",
    began: ["hot"],
    ended: ["cooled"],
    words: (name, quoted) => [
      [`${name} stays hot`, `swarmopt top tasks --filter ${quoted}`],
      [`${name} is no longer hot`, "swarmopt top"],
    ],
  },
  neighbour: {
    kind: "neighbour",
    began: ["began"],
    ended: ["ended"],
    words: (name, quoted) => [
      [`${name} is slowed by others on its node`, `swarmopt explain ${quoted}`],
      [`${name} is no longer slowed`, `swarmopt history --service ${quoted}`],
    ],
  },
  "own-limit": {
    kind: "own-limit",
    began: ["began"],
    ended: ["ended"],
    words: (name, quoted) => [
      [`${name} is held back by its own limit`, `swarmopt explain ${quoted}`],
      [`${name} no longer meets its limit`, `swarmopt history --service ${quoted}`],
    ],
  },
  data: {
    kind: "data",
    began: ["at-risk"],
    ended: ["safe"],
    words: (name) => [
      [`The data of ${name} is at risk`, "swarmopt data"],
      [`The data of ${name} is no longer at risk`, "swarmopt data"],
    ],
  },
  maintenance: {
    kind: "drained",
    began: ["left-drained"],
    ended: ["back"],
    words: (name) => [
      [`${name} was left drained`, "swarmopt doctor"],
      [`${name} is no longer drained`, "docker node ls"],
    ],
  },
  standstill: {
    kind: "swarmopt",
    began: ["began"],
    ended: ["ended"],
    words: () => [
      ["swarmopt has stopped moving replicas", "swarmopt doctor"],
      ["swarmopt may move replicas again", "swarmopt history"],
    ],
  },
};

/** A plan whose process died stays "started" for ever. */
const LONGEST_PAUSE = 15 * MINUTE;
const MOVES_TOLD = 5;

export const keyOf = (kind: AlertKind, subject: string): string => `${kind}:${subject}`;

function own(kind: "failed" | "run", key: string, at: number, subject: string, title: string, message: string): Alert {
  const command = subject === "" ? "swarmopt history" : `swarmopt history --service ${shellWord(subject)}`;
  return { kind, key: keyOf(kind, key), state: "happened", shared: false, at, subject, title, message, command };
}

export function alertOf(event: NumberedEvent): Alert | undefined {
  const { id, at, topic, kind, subject = "", message, unattended } = event;
  const action = `${topic}${subject === "" ? "" : ` of ${subject}`}`;
  if (kind === "failed") return own("failed", action, at, subject, `The ${action} failed`, message);
  // A tie goes back in after every deploy of a kept service, which is no news.
  if (kind === "done")
    return unattended && topic !== "tie"
      ? own("run", `event ${id}`, at, subject, `swarmopt acted by itself: ${action}`, message)
      : undefined;
  const facts = { shared: true, at, subject, message };
  if (topic === "oom") {
    const command = kind === "node" ? "swarmopt top --sort memory" : `swarmopt size ${shellWord(subject)}`;
    return {
      ...facts,
      kind: "oom",
      key: keyOf("oom", subject),
      state: "happened",
      title: `OOM kill in ${subject}`,
      command,
    };
  }
  const condition = CONDITIONS[topic];
  const hasBegun = condition?.began.includes(kind);
  if (!condition || !(hasBegun || condition.ended.includes(kind))) return undefined;
  const [title, command] = condition.words(subject, shellWord(subject), kind)[hasBegun ? 0 : 1];
  const state = hasBegun ? "began" : "ended";
  const key = keyOf(condition.kind, subject);
  return { ...facts, kind: condition.kind, key, state, title, command: event.command ?? command };
}

/** A run is told once it is over, so the moves of a plan that is still under way are left for later. */
export function finishedMoves(moves: readonly LoggedMove[], now: number): LoggedMove[] {
  const last = moves.at(-1);
  const isOpen = last?.status === "started" && last.ok && now - last.at < LONGEST_PAUSE;
  return moves.slice(0, isOpen ? moves.findLastIndex(({ planId }) => planId !== last.planId) + 1 : undefined);
}

export function alertsOfMoves(moves: readonly LoggedMove[]): Alert[] {
  const unattended = moves.filter(({ ok, author }) => ok && (author === "daemon" || author === "rebalance"));
  const runs = [...groupBy(unattended, ({ planId }) => planId)].map(([planId, made]) => {
    const more = made.length > MOVES_TOLD ? ` And ${made.length - MOVES_TOLD} more.` : "";
    const message =
      made
        .slice(0, MOVES_TOLD)
        .map((move) => move.message)
        .join(" ") + more;
    return own(
      "run",
      `plan ${planId}`,
      made.at(-1)!.at,
      "",
      `swarmopt moved ${plural(made.length, "replica")}`,
      message,
    );
  });
  const failures = moves
    .filter(({ ok }) => !ok)
    .map(({ at, service, message }) =>
      own("failed", `move of ${service}`, at, service, `The move of ${service} failed`, message),
    );
  return [...runs, ...failures];
}
