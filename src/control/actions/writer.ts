import { printable } from "../../base/text.js";
import {
  digest,
  isJob,
  markOf,
  type NodeSpec,
  ownerSpec,
  PAUSED_LABEL,
  type ServiceSpec,
  TARGET_LABEL,
  whereMarked,
} from "../../cluster/specs.js";
import { type LiveNode, type StoredService, type Swarm, SwarmError, type SwarmState } from "../../cluster/swarm.js";
import { withTieOf } from "../../cluster/tie.js";
import { evictionsByWrite, harmOfWrite } from "./evictions.js";
import type { Lease } from "./lease.js";
import { persist } from "../retry.js";
import { keepPreviousSpec } from "./previous-spec.js";
import { isRollingBack } from "./rollback/pace.js";
import { needsExactUndo } from "./move/trial.js";

/** A new spec, or nothing to write. */
type Edited = ServiceSpec | undefined;

export function isMarked({ labels }: LiveNode): boolean {
  return PAUSED_LABEL in labels || TARGET_LABEL in labels;
}

/** A sentence for each node that keeps a move's pause or label, because taking that off would stop tasks. */
export function whyStillMarked(state: SwarmState): string[] {
  return state.nodes.filter(isMarked).flatMap(({ id, hostname, labels, availability }) => {
    const harm = availability === "active" && harmOfWrite(state, id);
    if (!harm) return [];
    const what = PAUSED_LABEL in labels ? "stays paused: resuming it" : "keeps a move's label: removing that";
    return printable(
      `${hostname} ${what} ${harm.reason}. To cure that, ${harm.remedy}, then run \`swarmopt recover\`.`,
    );
  });
}

function ignoreRemoval(error: unknown): false {
  if (SwarmError.is(error, "missing")) return false;
  throw error;
}

/**
 * Every write to a service or node. Each reads afresh, proves the lease and names the version that it read, so it never
 * undoes anyone's change. Each says whether it wrote, and is safe to repeat.
 */
export class Writer {
  constructor(
    private readonly swarm: Swarm,
    private readonly lease: Lease,
  ) {}

  editService(id: string, edit: (service: StoredService) => Edited | Promise<Edited>): Promise<boolean> {
    return persist(async () => {
      const service = await this.swarm.service(id);
      // Any update of a job runs it again.
      const spec = service && !isJob(service.spec) && (await edit(service));
      if (!spec) return false;
      await this.lease.renew();
      await keepPreviousSpec(this.swarm, service);
      await this.swarm.updateService(service, spec);
      return true;
    }).catch(ignoreRemoval);
  }

  /** Has Swarm return to the previous spec, if that is the owner's present one and `condition` holds. */
  private rollBackInPlace(
    id: string,
    condition: (service: StoredService) => boolean | Promise<boolean>,
  ): Promise<boolean> {
    return persist(async () => {
      const service = await this.swarm.service(id);
      if (!service || isJob(service.spec) || digest(service.previousSpec) !== digest(ownerSpec(service.spec)))
        return false;
      if (!(await condition(service))) return false;
      await this.lease.renew();
      await this.swarm.rollBackService(service);
      return true;
    }).catch(ignoreRemoval);
  }

  /** Takes our changes out of the spec, unless a rollback still needs them. */
  async restore(serviceId: string): Promise<boolean> {
    if (await this.rollBackInPlace(serviceId, (service) => needsExactUndo(this.swarm, service))) return true;
    return this.editService(serviceId, async (service) => {
      const { spec } = service;
      return !markOf(spec) || (await isRollingBack(this.swarm, service)) ? undefined : withTieOf(spec, ownerSpec(spec));
    });
  }

  /**
   * Writes the spec again, which restarts nothing, so that no rollback can bring our changes back. A deploy that replaced
   * ours keeps its way back until its rollout is over.
   */
  scrub(serviceId: string, { rolledOut = false } = {}): Promise<boolean> {
    return this.editService(serviceId, ({ spec, previousSpec, updateState }) => {
      if (whereMarked(spec, previousSpec, updateState) !== "previous") return undefined;
      const over = rolledOut && (updateState === undefined || updateState.endsWith("completed"));
      return over || digest(ownerSpec(previousSpec!)) === digest(ownerSpec(spec)) ? withTieOf(spec, spec) : undefined;
    });
  }

  /**
   * Every write clears `rollback_completed`, by which people and pipelines learn that a deploy failed. A rollback to the
   * very same spec brings it back.
   */
  restoreRolledBackStatus(serviceId: string, revision: string): Promise<boolean> {
    return this.rollBackInPlace(
      serviceId,
      ({ spec, updateState }) =>
        digest(spec) === revision && (updateState === undefined || updateState === "completed"),
    );
  }

  /** Makes no write that would have Swarm stop a task on the node. */
  editNode(id: string, edit: (spec: NodeSpec) => NodeSpec | undefined): Promise<boolean> {
    return persist(async () => {
      const node = await this.swarm.node(id);
      const spec = node && edit(node.spec);
      if (!spec) return false;
      if (spec.Availability === "active" && evictionsByWrite(await this.swarm.read(), id).length > 0) return false;
      await this.lease.renew();
      await this.swarm.updateNode(node, spec);
      return true;
    }).catch(ignoreRemoval);
  }

  /** Swarm evicts every task that fails its constraints whenever an active node is written, but not from a paused one. */
  pause(nodeId: string, moveId: string): Promise<boolean> {
    return this.editNode(nodeId, (spec) =>
      spec.Availability === "active"
        ? { ...spec, Availability: "pause", Labels: { ...spec.Labels, [PAUSED_LABEL]: moveId } }
        : undefined,
    );
  }

  labelTarget(nodeId: string, moveId: string): Promise<boolean> {
    return this.editNode(nodeId, (spec) => ({ ...spec, Labels: { ...spec.Labels, [TARGET_LABEL]: moveId } }));
  }

  /** Removes our labels and our pause. A node that was drained meanwhile stays drained. */
  release(nodeId: string): Promise<boolean> {
    return this.editNode(nodeId, (spec) => {
      const { [PAUSED_LABEL]: paused, [TARGET_LABEL]: target, ...Labels } = spec.Labels ?? {};
      if (paused === undefined && target === undefined) return undefined;
      const resume = paused !== undefined && spec.Availability === "pause";
      return { ...spec, Labels, Availability: resume ? "active" : spec.Availability };
    });
  }
}
