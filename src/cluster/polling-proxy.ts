import { parseSwitch } from "../base/units.js";
import type { Labels, Service } from "./snapshot.js";

/** A proxy that polls Swarm for tasks goes on calling the old one after a move, until it next looks. */

/** Traefik's default. */
const POLL_SECONDS = 15;
/** Signals that a process ignores unless it asks for them, by name and by Linux's number. */
const IGNORED_SIGNAL = /^((SIG)?(CONT|URG|CHLD)|17|18|23)$/i;
const THROUGH_VIRTUAL_IP = ["traefik.swarm.lbswarm", "traefik.docker.lbswarm", "traefik.backend.loadbalancer.swarm"];

export const LINGERING =
  "give it `stop_signal: SIGCONT` and `stop_grace_period: 20s`, so that the old task serves until then";

/** The proxy that calls a service's tasks one by one, going by all of the service's labels. */
export function pollingProxyOf(labels: Labels): string | undefined {
  const own = new Map(Object.entries(labels).map(([key, value]) => [key.toLowerCase(), value]));
  const isSet = (key: string, to: boolean): boolean => parseSwitch(own.get(key) ?? "") === to;
  const isRouted = [...own.keys()].some((key) => key.startsWith("traefik.")) && !isSet("traefik.enable", false);
  return isRouted && !THROUGH_VIRTUAL_IP.some((key) => isSet(key, true)) ? "Traefik" : undefined;
}

/** Whether the old task would be gone before its proxy has heard of the move. */
export function outrunsItsProxy({ polledBy, stopSignal = "", stopGraceSeconds = 0 }: Service): boolean {
  return polledBy !== undefined && !(IGNORED_SIGNAL.test(stopSignal) && stopGraceSeconds > POLL_SECONDS);
}
