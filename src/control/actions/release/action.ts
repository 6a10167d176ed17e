import { z } from "zod";
import { nameList, printable } from "../../../base/text.js";
import type { ActionKind, ActionOutcome, Run, Step } from "../action.js";
import { hostnamesOf, readStandings, takeStep } from "../drain/upkeep.js";

const details = z.object({ service: z.string(), serviceId: z.string(), homes: z.string() });
type Details = z.infer<typeof details>;

const untie: Step<Run<Details>> = {
  name: "untie",
  async perform({ swarm, lease, journal }) {
    const standings = await readStandings(swarm, await swarm.read());
    const standing = standings.find(({ wait }) => wait.serviceId === journal.serviceId);
    if (standing) await takeStep(swarm, lease, standing, "abandon");
    return standing !== undefined;
  },
};

/** Takes a drain's tie out on its owner's word, wherever the service is. */
export const release: ActionKind<{ service: string }, Details, ActionOutcome> = {
  name: "release",
  version: 1,
  details,
  pointOfNoReturn: "journal",
  recovery: [untie],

  async check({ swarm }, { service: name }) {
    const state = await swarm.read();
    const standings = await readStandings(swarm, state);
    const standing = standings.find(({ service }) => service?.name === name || service?.id === name);
    if (standing) {
      const { service, wait } = standing;
      const homes = hostnamesOf(state, wait.nodes);
      return { details: { service: service!.name, serviceId: wait.serviceId, homes }, steps: [untie] };
    }
    const tied = standings.flatMap(({ service }) => service?.name ?? []);
    const reason = `No drain has tied ${name} to a node`;
    const remedy = tied.length > 0 ? `Name one of these: ${nameList(tied)}` : "Run this without --release";
    const blockers = [{ code: "stale", reason, remedy } as const];
    return { refusal: { ok: false, message: printable(`${reason}. ${remedy}.`), blockers } };
  },

  conclude: ({ journal }) =>
    Promise.resolve({ ok: true, message: printable(`Took out the tie of ${journal.service} to ${journal.homes}.`) }),
};
