import { matchesPattern } from "../base/text.js";
import type { Event } from "../store/events.js";
import type { Timeline } from "./timeline.js";

/** The part of a timeline that is about the services whose names fit `pattern`. */
export function about(pattern: string, { plans, moves, limits, actions, swarm }: Timeline): Timeline {
  const fits = (name: string): boolean => matchesPattern(pattern, name);
  const names = ({ message }: { message: string }): boolean => message.split(/[\s,:;]+|\.$/).some(fits);
  const touches = (event: Event): boolean =>
    event.subject === undefined ? names(event) : [event.subject, ...(event.services ?? [])].some(fits);
  return {
    plans: plans.filter(({ services }) => services.some(fits)),
    moves: moves.filter(({ service }) => fits(service)),
    limits: limits.filter(names),
    actions: actions.filter(touches),
    swarm: swarm.filter(touches),
  };
}
