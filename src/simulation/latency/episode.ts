import type { AlphaR } from "../../allocation/model.js";
import { decideTargets, evenTargets } from "../../allocation/targets.js";
import type { Observation, Targets } from "../../allocation/types.js";
import { DECISIONS, INTERVAL } from "./generate.js";
import { observe } from "./observe.js";
import { type Control, type Played, Simulation } from "./play.js";
import { type Scene, servicesIn } from "./scene.js";

/** Chooses the control of an interval from what was seen in the one before. */
export type Scheme = (observation: Observation, scene: Scene) => Control;

export function firstTargets(scene: Scene): Targets {
  return evenTargets(servicesIn(scene).flatMap(({ name, isProtected }) => (isProtected ? name : [])));
}

export function learned(model: AlphaR): Scheme {
  return (observation) => ({ targets: decideTargets(observation, model) });
}

export function even(target?: number): Scheme {
  return ({ targets }) => ({ targets: evenTargets(targets.keys(), target) });
}

/** Plays an interval for each decision, after a calm one under even targets that is not returned. */
export function runEpisode(scene: Scene, scheme: Scheme, seed: number, decisions = DECISIONS): Played[] {
  const [simulation, first] = [new Simulation(scene, seed), firstTargets(scene)];
  let control: Control = { targets: first };
  let last = simulation.play(control, INTERVAL);
  return Array.from({ length: decisions }, () => {
    control = scheme(observe(last, control.targets ?? first), scene);
    return (last = simulation.play(control, INTERVAL));
  });
}
