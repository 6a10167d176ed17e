import {
  digest,
  markOf,
  type NodeSpec,
  ownerSpec,
  PAUSED_LABEL,
  type ServiceSpec,
  TARGET_LABEL,
} from "../../cluster/specs.js";
import { type LiveNode, type StoredService, type Swarm, SwarmError } from "../../cluster/swarm.js";
import type { Lease } from "./lease.js";
import { persist } from "./patience.js";
import { keepPreviousSpec } from "./previous-spec.js";

/** A new spec, or nothing to write. */
type Edited = ServiceSpec | undefined;

export function isMarked({ labels }: LiveNode): boolean {
  return PAUSED_LABEL in labels || TARGET_LABEL in labels;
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
      const spec = service && (await edit(service));
      if (!spec) return false;
      await this.lease.renew();
      await keepPreviousSpec(this.swarm, service);
      await this.swarm.updateService(service, spec);
      return true;
    }).catch(ignoreRemoval);
  }

  restore(serviceId: string): Promise<boolean> {
    return this.editService(serviceId, ({ spec }) => markOf(spec) && ownerSpec(spec));
  }

  /**
   * Writes the spec again, which restarts nothing, so that no rollback can bring our changes back. A deploy that replaced
   * ours keeps its way back until its rollout is over.
   */
  scrub(serviceId: string, { rolledOut = false } = {}): Promise<boolean> {
    return this.editService(serviceId, ({ spec, previousSpec, updateState }) => {
      if (markOf(spec) || !previousSpec || !markOf(previousSpec)) return undefined;
      const over = rolledOut && (updateState === undefined || updateState.endsWith("completed"));
      return over || digest(ownerSpec(previousSpec)) === digest(spec) ? spec : undefined;
    });
  }

  private editNode(id: string, edit: (spec: NodeSpec) => NodeSpec | undefined): Promise<boolean> {
    return persist(async () => {
      const node = await this.swarm.node(id);
      const spec = node && edit(node.spec);
      if (!spec) return false;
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
