import { shellWord } from "../../base/text.js";
import { type Pin, pinsOf } from "../../cluster/pins.js";
import type { Placement } from "../../cluster/placement.js";
import type { Unlock } from "../../cluster/plan.js";
import { goalName } from "../../cluster/scores.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import type { PlanOptions } from "../planner.js";
import { unlockGains } from "../unlock-gains.js";

type UnlockOptions = PlanOptions & { allowRestart: string[] };

const MOST_UNLOCKS = 10;
const LEAST_GAIN = 0.005;

/** The pins that can be lifted with no risk to data. */
const isSafeToLift = ({ code }: Pin): boolean => code === "lone" || code === "uninspected";

/** `plan` with the goal and the restarts that the gains were worked out under. */
function planCommand({ goal, allowRestart }: UnlockOptions): string {
  const goalFlag = goalName(goal) === "balance" ? [] : ["--goal", goalName(goal)];
  const restartFlags = allowRestart.flatMap((pattern) => ["--allow-restart", pattern]);
  return ["swarmopt", "plan", ...goalFlag, ...restartFlags].map(shellWord).join(" ");
}

function wayToLift(service: string, pins: Pin[], plan: string): Pick<Unlock, "command" | "alternative"> {
  if (pins.some((pin) => pin.code === "uninspected"))
    return {
      command: "swarmopt install",
      alternative: `run swarmopt agent on the nodes of ${service}, to look for volumes`,
    };
  const name = shellWord(service);
  return {
    command: `${plan} --allow-restart ${name}`,
    alternative: `swarmopt set ${name} move=restart`,
  };
}

/** The safe unlocks, best first. `after` is the swarm once the plan has run, and `left` its share of the objective. */
export function rankUnlocks(placement: Placement, after: Snapshot, options: UnlockOptions, left: number): Unlock[] {
  const candidates = new Map<string, Pin[]>();
  for (const service of after.services) {
    const replicas = placement.replicas(service.name);
    const pins = pinsOf(service, replicas);
    if (replicas > 0 && pins.length > 0 && pins.every(isSafeToLift)) candidates.set(service.name, pins);
  }
  if (candidates.size === 0) return [];
  return [...unlockGains(after, options, [...candidates.keys()])]
    .map(([service, gain]) => ({ service, gain: gain * left }))
    .filter(({ gain }) => gain >= LEAST_GAIN)
    .sort((a, b) => b.gain - a.gain)
    .slice(0, MOST_UNLOCKS)
    .map(({ service, gain }) => {
      const pins = candidates.get(service)!;
      return {
        service,
        reason: pins.map((pin) => pin.reason).join("; "),
        gain,
        ...wayToLift(service, pins, planCommand(options)),
      };
    });
}
