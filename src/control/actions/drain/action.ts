import { z } from "zod";
import { printable } from "../../../base/text.js";
import type { Node } from "../../../cluster/snapshot.js";
import { PAUSED_LABEL } from "../../../cluster/specs.js";
import type { Controller } from "../../controller.js";
import type { ActionKind, ActionOutcome, Context, Run, Step } from "../action.js";
import { pausedRefusal } from "../paused-refusal.js";
import { type Forecast, forecastDrain, observeForDrain, refusalError } from "./forecast.js";
import { Tying } from "./tying.js";
import { tendTies, tiesNeedWork } from "./upkeep.js";

type Request = { node: Node } & Pick<Controller, "observer" | "settings">;

const details = z.object({ nodeId: z.string(), hostname: z.string() });
type Details = z.infer<typeof details>;
/** What the last look foresaw for the node's tasks. */
type Notes = { forecast?: Forecast };
type DrainStep = Step<Run<Details> & Notes>;

async function tieServices({ swarm, lease }: Context, node: Node, { ties }: Forecast): Promise<void> {
  // Those that may yet be refused go first.
  for (const { service, wait, isNew } of ties.toSorted((a, b) => b.wait.nodes.length - a.wait.nodes.length)) {
    const refuse = (reason: string, remedy: string): Error =>
      refusalError(node, [{ service: service.name, code: "bystander", reason, remedy }]);
    const tying = new Tying(swarm, lease, wait);
    await tying.save();
    if (!isNew) continue;
    await tying.noteDeploy(service);
    if (!(await tying.labelNodes()))
      throw refuse("labelling the nodes with its data would stop tasks there", "see swarmopt drain --dry-run");
    // On one node, all its tasks are about to stop anyway.
    if (wait.nodes.length > 1 && (await tying.wouldRestart()))
      throw refuse(
        "tying it to its data would restart its replicas on other nodes, as happens after registry credentials change",
        "deploy it with a constraint to a label that only its nodes have, and with max_replicas_per_node",
      );
    await tying.tieBothSpecs();
  }
}

function stepsFor({ node, observer, settings }: Request): DrainStep[] {
  return [
    // So that nothing arrives after the last look.
    { name: "pause", perform: ({ writer }) => writer.pause(node.id, "drain") },
    {
      name: "tie",
      async perform(run) {
        const { swarm } = run;
        run.forecast = await forecastDrain(
          swarm,
          await observeForDrain({ swarm, observer, settings }, node, "move"),
          node,
        );
        if (run.forecast.refusals.length > 0) throw refusalError(node, run.forecast.refusals);
        await tieServices(run, node, run.forecast);
        return run.forecast.ties.length > 0;
      },
    },
    {
      name: "drain",
      perform: ({ writer }) =>
        writer.editNode(node.id, (spec) => {
          const { [PAUSED_LABEL]: _paused, ...Labels } = spec.Labels ?? {};
          return spec.Availability === "drain" ? undefined : { ...spec, Labels, Availability: "drain" };
        }),
    },
  ];
}

const tidy = async ({ swarm, lease }: Context): Promise<string[]> => tendTies(swarm, lease, await swarm.read());

/** Ties the services with data on a node to it, and then drains it as `docker node update` does. */
export const drain: ActionKind<Request, Details, ActionOutcome & Notes, Notes> = {
  name: "drain",
  version: 1,
  details,
  pointOfNoReturn: "drain",
  recovery: [
    { name: "resume", perform: ({ writer, journal }) => writer.release(journal.nodeId) },
    { name: "untie", perform: async (run) => (await tidy(run)).length > 0 },
  ],
  leftovers: { exist: tiesNeedWork, tidy },

  async check({ swarm }, request) {
    const { id: nodeId, hostname } = request.node;
    const refusal = await pausedRefusal(swarm, `${hostname} was not drained.`);
    return refusal ? { refusal } : { details: { nodeId, hostname }, steps: stepsFor(request) };
  },

  async conclude({ swarm, journal: { nodeId, hostname }, forecast, failure }) {
    const ok = (await swarm.node(nodeId))?.spec.Availability === "drain";
    const undone = failure ?? `The drain of ${hostname} was interrupted, and has been undone.`;
    return { ok, message: printable(ok ? `Drained ${hostname}.` : undone), forecast };
  },
};
