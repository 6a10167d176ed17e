import { z } from "zod";
import { nameList, printable } from "../../../base/text.js";
import { olderCopySchema, syncGuards } from "../../data/guards.js";
import { hostnameOf } from "../../data/holdings.js";
import { withJobs } from "../../data/jobs.js";
import { changeDataRecord, keptOf, readDataRecord, withKept, withSharers } from "../../data/record.js";
import { tendTies } from "../../data/ties.js";
import { dataNeedsWork, seeHome, tendData } from "../../data/upkeep.js";
import type { ActionKind, ActionOutcome, Run, Step } from "../action.js";
import { pausedRefusal } from "../paused-refusal.js";

const details = z.object({
  service: z.string(),
  image: z.string(),
  services: z.array(z.object({ id: z.string(), service: z.string(), replicas: z.int() })),
  sources: z.array(z.object({ source: z.string(), node: z.string(), bytes: z.number().optional() })),
  olderCopies: z.array(olderCopySchema),
});
type Details = z.infer<typeof details>;
export type KeepRequest = Omit<Details, "service">;
type Notes = { said?: string[] };
type KeepStep = Step<Run<Details> & Notes>;

const note: KeepStep = {
  name: "note",
  async perform(run) {
    const { image, sources, services } = run.journal;
    await changeDataRecord(run, (record) => withSharers(withKept({ ...record, image }, sources), services));
    return true;
  },
};

const guard: KeepStep = {
  name: "guard",
  async perform(run) {
    const { image, olderCopies } = run.journal;
    run.said = await withJobs(run, image, (jobs) => syncGuards(run, jobs, { everywhere: true, olderCopies }));
    return true;
  },
};

const tie: KeepStep = {
  name: "tie",
  async perform(run) {
    const ids = run.journal.services.map(({ id }) => id);
    for (const id of ids) await seeHome(run, id);
    run.said = [...(run.said ?? []), ...(await tendTies(run, ids, true))];
    return true;
  },
};

/** Guards some volumes on every other node, and ties their services to the node that has them. */
export const keep: ActionKind<KeepRequest, Details, ActionOutcome & { actions?: string[] }, Notes> = {
  name: "keep",
  version: 1,
  details,
  pointOfNoReturn: "journal",
  recovery: [note, guard, tie],
  leftovers: { exist: dataNeedsWork, tidy: tendData },

  async check({ swarm }, request) {
    const service = nameList(request.services.map((each) => each.service));
    const refusal = await pausedRefusal(swarm, "Nothing was kept.");
    return refusal ? { refusal } : { details: { ...request, service }, steps: [note, guard, tie] };
  },

  async conclude({ swarm, journal: { service, sources }, said = [] }) {
    const [record, nodes] = await Promise.all([readDataRecord(swarm), swarm.nodes()]);
    const homes = new Set(sources.map(({ source }) => hostnameOf({ nodes }, keptOf(record, source)!.node)));
    const failed = record.nodes.find(({ fault }) => fault !== undefined);
    const message = failed
      ? `Not every node guards the data of ${service}: ${failed.fault}.`
      : `The data of ${service} is kept on ${nameList([...homes])}.`;
    return { ok: !failed, message: printable(message), actions: said };
  },
};
