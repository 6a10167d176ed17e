/** Every "why not" of the product. Faces print `reason` and `remedy`, and programs go by `code`. */

/** What keeps a service where it is, until its owner changes it. */
const OF_A_SERVICE = [
  "global",
  "job",
  "opted-out",
  "data",
  "uninspected",
  "lone",
  "one-shot",
  "stateful",
  "identity",
  "host-address",
] as const;

/** What passes with time alone. */
const PASSING = ["updating", "cooldown", "back-off", "unmeasured"] as const;

/** What is amiss with a service's state or its engines. No label lifts these. */
const OF_ITS_STATE = [
  "interrupted",
  "update-paused",
  "outdated-tasks",
  "crashing",
  "tied",
  "engine",
  "inexact-spec",
  "slow-stop",
  "no-health-check",
  "polling-proxy",
  "unknown-image",
  "other",
] as const;

/** What speaks against one node, or against a plan's moves. */
const OF_A_MOVE = [
  "closed",
  "constraint",
  "platform",
  "plugin",
  "path",
  "image",
  "socket",
  "bystander",
  "max-replicas",
  "host-port",
  "reservation",
  "steering",
  "apart",
  "overload",
  "hot",
  "bunching",
  "zones",
  "no-room",
  "stale",
  "twice",
  "in-place",
  "budget",
] as const;

/** What stops a whole unattended round. */
const ALARMS = ["unsteady", "halted", "flapping", "not-storing", "unfit-data"] as const;
const OF_A_ROUND = [...ALARMS, "paused", "window", "not-worth-it"] as const;

export const BLOCKER_CODES = [...OF_A_SERVICE, ...PASSING, ...OF_ITS_STATE, ...OF_A_MOVE, ...OF_A_ROUND] as const;
export type BlockerCode = (typeof BLOCKER_CODES)[number];

/** `remedy` never suggests anything that would lose data. `until` is when it passes, in milliseconds since 1970. */
export type Blocker = { code: BlockerCode; reason: string; remedy?: string; until?: number };
export type CurableBlocker = Blocker & { remedy: string };

const oneOf =
  (codes: readonly BlockerCode[]) =>
  ({ code }: Pick<Blocker, "code">): boolean =>
    codes.includes(code);

export const isOfTheService = oneOf(OF_A_SERVICE);
/** It will not pass by itself, or says that the swarm is unwell. */
export const isAlarming = oneOf(ALARMS);
/** It also stops an unattended plan that has begun. */
export const stopsAPlan = oneOf([...ALARMS, "paused", "window"]);
export const isPassing = oneOf(PASSING);
/** Swarm's own scheduler has these rules too, so they also say where it could start a task. */
export const bindsSwarm = oneOf(["constraint", "platform", "plugin", "max-replicas", "host-port", "reservation"]);

/** The blocker for a check that gives its reason against, or nothing. */
export function blockedBy(code: BlockerCode, reason: string | undefined): Blocker | undefined {
  return reason === undefined ? undefined : { code, reason };
}

export function blockerText({ reason, remedy }: Pick<Blocker, "reason" | "remedy">): string {
  return remedy === undefined ? reason : `${reason} (${remedy})`;
}
