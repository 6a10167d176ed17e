import { formatDuration } from "../../base/units.js";
import type { NewEvent } from "../../store/events.js";
import { describeFault, type Fault, headlineOf, type Health, type Part } from "../health.js";
import { type Alert, keyOf } from "./alerts.js";
import type { Outbox } from "./outbox.js";

/** swarmopt's own faults as alerts. They do not pass through the database, which may be what has failed. */

/** `part` tells one fault of a manager from another. `since` is for one that began before it was noticed. */
export type OwnFault = { part: string; message: string; since?: number };

const FOLLOW_THE_SWARM = new Set(["rounds", "recovery"]);

export const ownFaults = (health: Health): OwnFault[] =>
  health.faults().map((fault) => ({ part: fault.part, message: describeFault(fault) }));

/** The alerts for what has changed since the last call, which it notes in the outbox. Without `mayEnd`, none ends. */
export function faultAlerts(
  outbox: Outbox,
  faults: readonly OwnFault[],
  manager: string,
  at: number,
  mayEnd: boolean,
): Alert[] {
  const keyFor = (part: string): string => keyOf("swarmopt", `${manager}:${part}`);
  const isPending = (key: string): boolean => outbox.entries.some(({ alert }) => alert.key === key);
  // A fault that was told while there was no database is known only from Swarm's store.
  const told = Object.entries(outbox.told.keys).filter(
    ([key, { open }]) => open && key.startsWith(keyFor("")) && !isPending(key),
  );
  const before = new Set([...outbox.faults, ...told.map(([key]) => key)]);
  const isSwarmAway = before.has(keyFor("swarm")) || faults.some(({ part }) => part === "swarm");
  const now = new Map<string, OwnFault>();
  for (const fault of faults.toReversed())
    now.set(keyFor(isSwarmAway && FOLLOW_THE_SWARM.has(fault.part) ? "swarm" : fault.part), fault);

  const gone = [...before].filter((key) => !now.has(key));
  // One that passed before it was due was nothing to tell of.
  const passed = gone.filter((key) => !outbox.told.keys[key]?.open && !outbox.failing);
  const ended = mayEnd ? gone.filter((key) => !passed.includes(key)) : [];
  outbox.entries = outbox.entries.filter(({ alert }) => !passed.includes(alert.key));
  outbox.faults = [...new Set([...before, ...now.keys()])].filter((key) => ![...passed, ...ended].includes(key));
  const common = { kind: "swarmopt", shared: false, at, subject: manager, command: "swarmopt doctor" } as const;
  const left = outbox.faults.length > 0 ? " Another fault remains." : "";
  return [
    ...[...now]
      .filter(([key]) => !before.has(key))
      .map(([key, { message, since = at }]): Alert => ({
        ...common,
        at: since,
        key,
        state: "began",
        title: `swarmopt on ${manager} cannot do its work`,
        message,
      })),
    ...ended.map((key): Alert => {
      const message = `Its fault (${key.split(":").at(-1)}) has ended.${left}`;
      return { ...common, key, state: "ended", title: `swarmopt on ${manager} works again`, message };
    }),
  ];
}

/** Puts each fault's beginning and end into the timeline, until the signal aborts. */
export function recordFaults(health: Health, record: (event: NewEvent) => void, signal: AbortSignal): void {
  const current = (): Map<Part, Fault> => new Map(health.faults().map((fault) => [fault.part, fault]));
  let known = current();
  const compare = (): void => {
    const [before, now] = [known, current()];
    known = now;
    // The other parts fail when the database does, and a write would then only wait for its lock.
    for (const [part, fault] of now)
      if (!before.has(part) && (part === "swarm" || part === "config" || part === "notify"))
        record({ topic: "swarmopt", kind: "began", message: describeFault(fault) });
    for (const [part, fault] of before) {
      const message = `${headlineOf(fault)}: that has ended, after ${formatDuration(Date.now() - fault.since)}.`;
      if (!now.has(part)) record({ topic: "swarmopt", kind: "ended", message });
    }
  };
  health.on("change", compare);
  signal.addEventListener("abort", () => health.off("change", compare));
}
