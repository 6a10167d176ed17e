import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Labels } from "./snapshot.js";
import { untied } from "./tie.js";

/** Swarm's specs, as far as a move changes them, and how to tell our changes from the owner's. Other fields ride along. */

const placementSchema = z.looseObject({
  Constraints: z.array(z.string()).optional(),
  Preferences: z.array(z.unknown()).optional(),
  Platforms: z.array(z.unknown()).optional(),
});
const updateConfigSchema = z.record(z.string(), z.unknown());
const fieldsSchema = z.object({
  Placement: placementSchema.optional(),
  UpdateConfig: updateConfigSchema.optional(),
  RollbackConfig: updateConfigSchema.optional(),
});
const markSchema = z.object({
  move: z.string(),
  tag: z.string(),
  owner: fieldsSchema,
  ours: fieldsSchema,
  /** On a trial that only Swarm's own rollback can undo, since this engine may store the same spec differently. */
  undoByRollback: z.boolean().optional(),
  /** On a rollback: when the newest task before it was created. */
  rollback: z.object({ after: z.number() }).optional(),
});

export type SpecPlacement = z.infer<typeof placementSchema>;
export type UpdateConfig = z.infer<typeof updateConfigSchema>;
type Fields = z.infer<typeof fieldsSchema>;
/** Rides in a label of the spec that it describes, so that it goes wherever a user's update or rollback takes that. */
export type Mark = z.infer<typeof markSchema>;

export type ServiceSpec = {
  Name: string;
  Labels?: Labels;
  Mode?: Record<string, unknown>;
  TaskTemplate: {
    Placement?: SpecPlacement;
    Networks?: unknown[];
    ContainerSpec?: { Image?: string; StopGracePeriod?: number; Healthcheck?: unknown; Mounts?: object[] };
  };
  UpdateConfig?: UpdateConfig;
  RollbackConfig?: UpdateConfig;
  /** Where the oldest clients put a task's networks. */
  Networks?: unknown[];
  EndpointSpec?: unknown;
};
export type NodeSpec = { Labels?: Labels; Availability: string };

export const MARK_LABEL = "swarmopt.moving";
/** Node labels. The first is written together with the pause, so that an operator's own pause is never lifted. */
export const PAUSED_LABEL = "swarmopt.paused-for-move";
export const TARGET_LABEL = "swarmopt.move-target";
/** On a node that is paused because it went down while a task ran on kept data. */
export const RETURNING_LABEL = "swarmopt.paused-for-old-tasks";

const TAG_PREFIX = "node.id != swarmopt-";
export const DEFAULT_UPDATE: UpdateConfig = {
  Parallelism: 1,
  FailureAction: "pause",
  MaxFailureRatio: 0,
  Order: "stop-first",
};

/** A constraint that every node meets. A task keeps the placement it was created with, and so shows whose it is. */
export const tagConstraint = (tag: string): string => TAG_PREFIX + tag;

export function tagOf(constraints: readonly string[]): string | undefined {
  return constraints.findLast((constraint) => constraint.startsWith(TAG_PREFIX))?.slice(TAG_PREFIX.length);
}

export function parseLabel<T>(schema: z.ZodType<T>, text: string | undefined): T | undefined {
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export const isJob = ({ Mode }: ServiceSpec): boolean => Boolean(Mode?.ReplicatedJob ?? Mode?.GlobalJob);

export function markOf(spec: ServiceSpec | undefined): Mark | undefined {
  return parseLabel(markSchema, spec?.Labels?.[MARK_LABEL]);
}

function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}

function withFields(spec: ServiceSpec, { Placement, ...configs }: Fields, Labels: Labels): ServiceSpec {
  return defined({ ...spec, Labels, ...configs, TaskTemplate: defined({ ...spec.TaskTemplate, Placement }) });
}

/** The owner's list, with whatever a user has since added to ours or removed from it. */
function mergeList<T>(owner: T[] = [], ours: T[] = [], now: T[] = []): T[] | undefined {
  const has = (list: T[], item: T): boolean => list.some((other) => isDeepStrictEqual(other, item));
  const kept = owner.filter((item) => has(now, item) || !has(ours, item));
  const merged = [...kept, ...now.filter((item) => !has(ours, item) && !has(kept, item))];
  return merged.length > 0 ? merged : undefined;
}

function mergePlacement(
  owner: Fields["Placement"],
  ours: SpecPlacement = {},
  now: SpecPlacement = {},
): Fields["Placement"] {
  if (isDeepStrictEqual(ours, now)) return owner;
  return defined({
    ...now,
    Constraints: mergeList(owner?.Constraints, ours.Constraints, now.Constraints),
    Preferences: mergeList(owner?.Preferences, ours.Preferences, now.Preferences),
    Platforms: isDeepStrictEqual(ours.Platforms, now.Platforms) ? owner?.Platforms : now.Platforms,
  });
}

function mergeUpdate(
  owner: Fields["UpdateConfig"],
  ours: UpdateConfig = {},
  now?: UpdateConfig,
): Fields["UpdateConfig"] {
  if (now === undefined) return undefined;
  const changed = Object.keys({ ...ours, ...now }).filter((key) => !isDeepStrictEqual(ours[key], now[key]));
  if (changed.length === 0) return owner;
  // Without the defaults, a missing Parallelism would mean every task at once.
  return defined({ ...(owner ?? DEFAULT_UPDATE), ...Object.fromEntries(changed.map((key) => [key, now[key]])) });
}

/** The spec without our changes, and with every change that a user has made on top of them. */
export function ownerSpec(spec: ServiceSpec): ServiceSpec {
  const mark = markOf(spec);
  if (!mark) return untied(spec);
  const { [MARK_LABEL]: _mark, ...labels } = spec.Labels ?? {};
  const Placement = mergePlacement(mark.owner.Placement, mark.ours.Placement, spec.TaskTemplate.Placement);
  const UpdateConfig = mergeUpdate(mark.owner.UpdateConfig, mark.ours.UpdateConfig, spec.UpdateConfig);
  const RollbackConfig = mark.ours.RollbackConfig
    ? mergeUpdate(mark.owner.RollbackConfig, mark.ours.RollbackConfig, spec.RollbackConfig)
    : spec.RollbackConfig;
  return untied(withFields(spec, { Placement, UpdateConfig, RollbackConfig }, labels));
}

/** A temporary change. The constraints are added to the owner's; the other fields take the place of theirs. */
export type Override = Pick<Mark, "move" | "tag" | "undoByRollback"> & {
  placement: SpecPlacement;
  update: UpdateConfig;
};

/** `base` with our values for some fields, and the mark that tells how to take them out. */
export function withMark(base: ServiceSpec, ours: Fields, facts: Omit<Mark, "owner" | "ours">): ServiceSpec {
  const owner = {
    Placement: base.TaskTemplate.Placement,
    UpdateConfig: base.UpdateConfig,
    RollbackConfig: ours.RollbackConfig && base.RollbackConfig,
  };
  const mark: Mark = { ...facts, owner, ours };
  return withFields(base, ours, { ...base.Labels, [MARK_LABEL]: JSON.stringify(mark) });
}

export function overridden(spec: ServiceSpec, { placement, update, ...facts }: Override): ServiceSpec {
  const base = ownerSpec(spec);
  const { Placement } = base.TaskTemplate;
  const Constraints = [...(Placement?.Constraints ?? []), ...(placement.Constraints ?? []), tagConstraint(facts.tag)];
  const ours = { Placement: defined({ ...Placement, ...placement, Constraints }), UpdateConfig: update };
  // Such a trial may stay as the previous spec, and a user's rollback to it must stop no task either.
  return withMark(base, facts.undoByRollback ? { ...ours, RollbackConfig: update } : ours, facts);
}

/** Where changes of ours wait to be taken out. A trial that was undone by a rollback stays as the previous spec. */
export function whereMarked(
  spec: ServiceSpec,
  previous: ServiceSpec | undefined,
  updateState: string | undefined,
): "spec" | "rollback" | "previous" | undefined {
  const [mark, earlier] = [markOf(spec), markOf(previous)];
  if (mark) return mark.rollback ? "rollback" : "spec";
  return earlier && !(earlier.undoByRollback && updateState?.startsWith("rollback")) ? "previous" : undefined;
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

export const canonicalJson = (value: unknown): string => JSON.stringify(value ?? null, sortKeys);

export function digest(value: unknown): string {
  return createHash("sha256").update(canonicalJson(value)).digest("hex").slice(0, 16);
}

/** A move leaves the previous spec equal to the current one, so any later deploy, even of the same spec as before, shows. */
export function revisionOf(spec: ServiceSpec, previous = spec): string {
  const [now, before] = [digest(ownerSpec(spec)), digest(ownerSpec(previous))];
  return now === before ? now : `${now}-${before}`;
}
