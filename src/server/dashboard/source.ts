import type { Controller } from "../../control/controller.js";
import type { Health } from "../../control/health.js";

/** All that the dashboard reads from. */
export type Source = Pick<Controller, "swarm" | "store" | "observer" | "settings"> & {
  health: Health;
  simulated?: boolean;
};
