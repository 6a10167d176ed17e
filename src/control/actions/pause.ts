import type { Swarm } from "../../cluster/swarm.js";
import { persist } from "../retry.js";
import { historyRegister, type Pause, pauseRegister } from "./records.js";

/** The swarm-wide switch. It takes no lease, since it is most wanted while someone else holds that. */

export function isInForce(pause: Pause | undefined, now: number): pause is Pause {
  return pause !== undefined && (pause.until === undefined || now < pause.until);
}

export function describePause({ by, at, until, reason }: Pause): string {
  const time = (when: number): string => `${new Date(when).toISOString().slice(0, 16)}Z`;
  const span = until === undefined ? "until `swarmopt resume`" : `until ${time(until)}`;
  return `Paused by ${by} at ${time(at)}${reason ? ` (${reason})` : ""}, ${span}.`;
}

export async function pauseSwarm(swarm: Swarm, pause: Pause): Promise<void> {
  await persist(async () => {
    const seen = await pauseRegister.read(swarm);
    await pauseRegister.write(swarm, seen, { ...seen.value, pause });
  });
}

/** Lifts the pause, and forgives the failed moves so far. Gives the pause that was lifted. */
export function resumeSwarm(swarm: Swarm): Promise<Pause | undefined> {
  return persist(async () => {
    const [seen, history] = await Promise.all([pauseRegister.read(swarm), historyRegister.read(swarm)]);
    const forgiven = history.value.moves.at(-1)?.id;
    if (seen.value.pause || seen.value.forgiven !== forgiven) await pauseRegister.write(swarm, seen, { forgiven });
    return seen.value.pause;
  });
}
