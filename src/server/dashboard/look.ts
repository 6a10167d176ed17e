import { groupBy } from "../../base/collections.js";
import { SECOND } from "../../base/units.js";
import { Placement } from "../../cluster/placement.js";
import type { Task } from "../../cluster/snapshot.js";
import { type StoredSettings, visibleSettings } from "../../cluster/stored-settings.js";
import type { LiveTask } from "../../cluster/swarm.js";
import type { Contention } from "../../contention/slowdown.js";
import { readContention } from "../../control/contention.js";
import { type Inventory, inventoryOf } from "../../control/data/holdings.js";
import { readDataRecord } from "../../control/data/record.js";
import { type Maintenance, readMaintenance } from "../../control/maintenance/record.js";
import type { Observation } from "../../control/observing/observer.js";
import type { LimitsView } from "../../dashboard/api.js";
import type { Source } from "./source.js";

const JUST_ENDED = 5 * SECOND;

/** The swarm at one moment. Every page is made from the same one, so that their figures agree. */
export type Look = Observation & {
  placement: Placement;
  /** The snapshot's tasks by node id, and by service name. */
  tasksOn: Map<string, Task[]>;
  tasksOf: Map<string, Task[]>;
  /** Swarm's tasks by service id, ended ones too. */
  attempts: Map<string, LiveTask[]>;
  inventory: Inventory;
  maintenance: Maintenance;
  stored?: StoredSettings;
  limits: LimitsView;
  contention: Contention;
};

export async function lookOf(
  { swarm, store, settings }: Source,
  observation: Observation,
  limits: LimitsView,
): Promise<Look> {
  const { snapshot, state } = observation;
  const [record, maintenance, stored] = await Promise.all([
    readDataRecord(swarm),
    readMaintenance(swarm),
    visibleSettings(swarm),
  ]);
  return {
    ...observation,
    placement: new Placement(snapshot),
    tasksOn: groupBy(snapshot.tasks, (task) => task.node),
    tasksOf: groupBy(snapshot.tasks, (task) => task.service),
    attempts: groupBy(state.tasks, (task) => task.serviceId),
    inventory: inventoryOf(state, record, settings),
    maintenance,
    stored,
    limits,
    contention: readContention(store, observation, settings),
  };
}

/**
 * Whether marks on services and nodes belong to an action that is at work. The daemon repairs those of a dead holder.
 * A look reads the marks before the journal, so it can see those of a move that has only just ended.
 */
export function isActing({ ledger: { holder, moves }, now }: Observation): boolean {
  return holder !== undefined || now - (moves.at(-1)?.at ?? 0) < JUST_ENDED;
}
