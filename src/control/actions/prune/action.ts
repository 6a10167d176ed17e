import { z } from "zod";
import { nameList, plural, printable } from "../../../base/text.js";
import { JobError, onEach, withJobs } from "../../data/jobs.js";
import type { ActionKind, ActionOutcome, Run, Step } from "../action.js";
import { pausedRefusal } from "../paused-refusal.js";

const details = z.object({
  service: z.string(),
  image: z.string(),
  copies: z.array(z.object({ id: z.string(), node: z.string(), source: z.string() })),
});
type Details = z.infer<typeof details>;
type Notes = { faults?: string[] };

const remove: Step<Run<Details> & Notes> = {
  name: "remove",
  async perform(run) {
    const { image, copies } = run.journal;
    const idsOn = (nodeId: string): string[] => copies.flatMap(({ id, node }) => (node === nodeId ? id : []));
    const nodes = (await run.swarm.nodes()).filter(({ id }) => idsOn(id).length > 0);
    const answers = await withJobs(run, image, (jobs) =>
      onEach(nodes, (node) => jobs.run(node, { do: "prune", copies: idsOn(node.id) })),
    );
    run.faults = [...answers.values()].flatMap((answer) => (answer instanceof JobError ? answer.message : []));
    return true;
  },
};

/** Deletes old copies, which are in no volume and so in no use. */
export const prune: ActionKind<Details, Details, ActionOutcome, Notes> = {
  name: "prune",
  version: 1,
  details,
  pointOfNoReturn: "journal",
  recovery: [remove],

  async check({ swarm }, { service, image, copies }) {
    const refusal = await pausedRefusal(swarm, "Nothing was deleted.");
    return refusal ? { refusal } : { details: { service, image, copies }, steps: [remove] };
  },

  conclude({ journal: { copies }, faults = [] }) {
    const what = `${plural(copies.length, "old copy").replace(/ys$/, "ies")} of ${nameList([...new Set(copies.map(({ source }) => source))])}`;
    const message =
      faults.length > 0 ? `Not all of ${what} could be deleted: ${faults.join("; ")}.` : `Deleted ${what}.`;
    return Promise.resolve({ ok: faults.length === 0, message: printable(message) });
  },
};
