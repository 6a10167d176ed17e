import { z } from "zod";
import type { ServiceSpec } from "./specs.js";

/** A tie is the constraint that keeps a service on the nodes with its data: during a drain, or after `data keep`. */

export const TIE_LABEL = "swarmopt.tied";
/** On a deploy that waits for its tie, with the owner's `failure_action`, which would take a guard's refusal for a failure. */
export const HELD_LABEL = "swarmopt.held";

export const tieSchema = z.object({
  /** The ids of the nodes that have its data. */
  nodes: z.array(z.string()).min(1),
  /** `node.id == ID` for one node. Constraints have no "or", so several nodes get a label. */
  constraint: z.string(),
  /** The most replicas on a node, so that a displaced replica cannot join another's volume. */
  perNode: z.number().optional(),
  /** It is `data keep`'s, and stays. */
  kept: z.boolean().optional(),
  /** The replicas of a service that a move has scaled to 0. */
  stopped: z.number().optional(),
  /** On a spec that is written only to become the previous one: the digest of the deploy that must follow it. */
  interim: z.string().optional(),
});
export type Tie = z.infer<typeof tieSchema>;

/** Rides in a label of the tied spec, with the owner's values of the fields that it replaced. */
const tieMarkSchema = tieSchema.extend({
  written: z.string(),
  trial: z.boolean().optional(),
  owner: z.object({
    placed: z.boolean(),
    maxReplicas: z.unknown().optional(),
    platforms: z.array(z.unknown()).optional(),
    order: z.unknown().optional(),
  }),
});
export type TieMark = z.infer<typeof tieMarkSchema>;

export function tieOf(spec: ServiceSpec | undefined): TieMark | undefined {
  const text = spec?.Labels?.[TIE_LABEL];
  try {
    return text === undefined ? undefined : tieMarkSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** False once a deploy has dropped the tie, or a user has removed its constraint. */
export function isTied(spec: ServiceSpec): boolean {
  const mark = tieOf(spec);
  return mark !== undefined && (spec.TaskTemplate.Placement?.Constraints ?? []).includes(mark.written);
}

/** A spec is JSON, so this only drops the fields that are undefined. */
const compact = (spec: ServiceSpec): ServiceSpec => JSON.parse(JSON.stringify(spec)) as ServiceSpec;

export const keptConstraint = (nodeId: string): string => `node.id == ${nodeId}`;

export const replicasOf = ({ Mode }: ServiceSpec): number | undefined =>
  (Mode?.Replicated as { Replicas?: number } | undefined)?.Replicas;

export const isHeld = (spec: ServiceSpec): boolean => spec.Labels?.[HELD_LABEL] !== undefined;

/** Its tasks are as they were, so Swarm replaces none. */
export function held(spec: ServiceSpec): ServiceSpec {
  const isRollback = spec.UpdateConfig?.FailureAction === "rollback";
  return {
    ...spec,
    Labels: { ...spec.Labels, [HELD_LABEL]: isRollback ? "rollback" : "" },
    ...(isRollback && { UpdateConfig: { ...spec.UpdateConfig, FailureAction: "continue" } }),
  };
}

function unheld(spec: ServiceSpec): ServiceSpec {
  const { [HELD_LABEL]: action, ...Labels } = spec.Labels ?? {};
  if (action === undefined) return spec;
  const isOurs = action === "rollback" && spec.UpdateConfig?.FailureAction === "continue";
  return { ...spec, Labels, ...(isOurs && { UpdateConfig: { ...spec.UpdateConfig, FailureAction: action } }) };
}

/** The spec without the tie, and with every change that a user has made on top of it. */
export function untied(spec: ServiceSpec): ServiceSpec {
  const mark = tieOf(spec);
  if (!mark) return unheld(spec);
  const { written, perNode, trial, stopped, owner } = mark;
  const now = spec.TaskTemplate.Placement ?? {};
  const rest = now.Constraints?.filter((constraint) => constraint !== written) ?? [];
  const placement = {
    ...now,
    Constraints: rest.length > 0 ? rest : undefined,
    Platforms: trial ? owner.platforms : now.Platforms,
    MaxReplicas: perNode !== undefined && now.MaxReplicas === perNode ? owner.maxReplicas : now.MaxReplicas,
  };
  const isPlaced = owner.placed || Object.values(placement).some((value) => value !== undefined);
  let update = spec.UpdateConfig;
  if (update?.Order === (trial ? "start-first" : "stop-first")) {
    if (owner.order !== undefined) update = { ...update, Order: owner.order };
    else if (trial) update = undefined;
  }
  const { [TIE_LABEL]: _mark, ...Labels } = spec.Labels ?? {};
  const TaskTemplate = { ...spec.TaskTemplate, Placement: isPlaced ? placement : undefined };
  const Mode = stopped !== undefined && replicasOf(spec) === 0 ? { Replicated: { Replicas: stopped } } : spec.Mode;
  return unheld(compact({ ...spec, Labels, Mode, UpdateConfig: update, TaskTemplate }));
}

/**
 * `spec` with the tie, to be written over `current`. It updates stop-first, since start-first on one node would put two
 * writers on a volume. A `trial` updates start-first on a platform that no node has, so that Swarm can neither start
 * nor stop a task.
 */
export function tied(
  spec: ServiceSpec,
  { nodes, constraint, perNode, kept, stopped, interim }: Tie,
  { current = spec, trial }: { current?: ServiceSpec; trial?: boolean } = {},
): ServiceSpec {
  const base = untied(spec);
  const { Placement } = base.TaskTemplate;
  // Swarm stops trying to place a pending task after a write that leaves its placement as it is. So each write spells
  // the constraint the other way, which has Swarm renew that task and leave the running ones alone.
  const written = tieOf(current)?.written === constraint ? constraint.replace(" == ", "==") : constraint;
  const owner = {
    placed: Boolean(Placement),
    maxReplicas: Placement?.MaxReplicas,
    platforms: trial ? Placement?.Platforms : undefined,
    order: base.UpdateConfig?.Order,
  };
  const mark: TieMark = { nodes, constraint, perNode, kept, stopped, interim, written, trial, owner };
  const Order = trial ? "start-first" : "stop-first";
  return compact({
    ...base,
    Mode: stopped === undefined ? base.Mode : { Replicated: { Replicas: 0 } },
    Labels: { ...base.Labels, [TIE_LABEL]: JSON.stringify(mark) },
    UpdateConfig: trial || base.UpdateConfig ? { ...base.UpdateConfig, Order } : undefined,
    TaskTemplate: {
      ...base.TaskTemplate,
      Placement: {
        ...Placement,
        Constraints: [...(Placement?.Constraints ?? []), written],
        Platforms: trial ? [{ OS: "swarmopt-trial" }] : Placement?.Platforms,
        MaxReplicas: perNode ?? Placement?.MaxReplicas,
      },
    },
  });
}

/** `spec` with whatever tie `current` has, for a write that replaces the whole spec. */
export function withTieOf(current: ServiceSpec, spec: ServiceSpec): ServiceSpec {
  const tie = tieOf(current);
  return tie ? tied(spec, { ...tie, interim: undefined }, { current }) : spec;
}
