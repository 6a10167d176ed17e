import { z } from "zod";
import { nameList, printable } from "../../../base/text.js";
import { syncGuards } from "../../data/guards.js";
import { hostnameOf } from "../../data/holdings.js";
import { withJobs } from "../../data/jobs.js";
import { changeDataRecord, type DataRecord, readDataRecord, withoutKept, withPassedOver } from "../../data/record.js";
import { tendTies } from "../../data/ties.js";
import { keptServices } from "../../data/upkeep.js";
import type { ActionKind, ActionOutcome, Run, Step } from "../action.js";

const details = z.object({ service: z.string(), sources: z.array(z.string()) });
type Details = z.infer<typeof details>;
type Notes = { said?: string[] };
type ReleaseStep = Step<Run<Details> & Notes>;

/** The ids of the nodes that may still have guards that are no longer wanted. */
export function stillGuarding({ releasing, nodes, revision }: DataRecord): string[] {
  return releasing.length === 0
    ? []
    : nodes.flatMap((node) => (node.revision > 0 && node.revision < revision ? node.id : []));
}

const note: ReleaseStep = {
  name: "note",
  async perform(run) {
    const { sources } = run.journal;
    const released = sources.map((source) => ({ source }));
    await changeDataRecord(run, (record) => withPassedOver(withoutKept(record, sources), released));
    return true;
  },
};

/** Before the guards go, so that they would still stop a task that this restarted. */
const untie: ReleaseStep = {
  name: "untie",
  async perform(run) {
    const services = keptServices(await run.swarm.read(), await readDataRecord(run.swarm));
    run.said = await tendTies(
      run,
      services.map(({ id }) => id),
      false,
    );
    return true;
  },
};

const unguard: ReleaseStep = {
  name: "unguard",
  async perform(run) {
    const { image } = await readDataRecord(run.swarm);
    const said =
      image === undefined ? [] : await withJobs(run, image, (jobs) => syncGuards(run, jobs, { retry: true }));
    run.said = [...(run.said ?? []), ...said];
    return true;
  },
};

const steps = [note, untie, unguard];

/** Undoes `keep`. It is the way out, so it goes ahead while swarmopt is paused. */
export const dataRelease: ActionKind<Details, Details, ActionOutcome & { actions?: string[] }, Notes> = {
  name: "data-release",
  version: 1,
  details,
  pointOfNoReturn: "journal",
  recovery: steps,

  check: (_context, { service, sources }) => Promise.resolve({ details: { service, sources }, steps }),

  async conclude({ swarm, journal: { service }, said = [] }) {
    const [record, nodes] = await Promise.all([readDataRecord(swarm), swarm.nodes()]);
    const behind = nameList(stillGuarding(record).map((id) => hostnameOf({ nodes }, id)));
    const message = behind
      ? `Released the data of ${service}, but ${behind} may still have guards. Once that is up and active, run \`swarmopt recover\`.`
      : `Released the data of ${service}.`;
    return { ok: behind === "", message: printable(message), actions: said };
  },
};
