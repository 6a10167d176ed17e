import type { Lease } from "../actions/lease.js";
import { type DataMoveOutcome, type FullRequest, moveWithData as kind } from "../actions/move-with-data/action.js";
import { type DataMovePreview, type DataMoveRequest, examine } from "../actions/move-with-data/preview.js";
import { runAction } from "../actions/runner.js";
import { actionContext, type Controller } from "../controller.js";
import { type Group, type Inventory, inventoryOf } from "./holdings.js";
import { readDataRecord } from "./record.js";

/** Moves with data, for the commands that make them. */

export type { DataMoveOutcome, DataMovePreview };

export async function readInventory({ swarm, settings }: Pick<Controller, "swarm" | "settings">): Promise<Inventory> {
  const [state, record] = await Promise.all([swarm.read(), readDataRecord(swarm)]);
  return inventoryOf(state, record, settings);
}

/** The groups of services whose data is on a node. Naming one service of a group moves all of it. */
export async function dataServicesOn(
  controller: Pick<Controller, "swarm" | "settings">,
  nodeId: string,
): Promise<Group[]> {
  return (await readInventory(controller)).groups.filter(
    ({ home, services }) => home === nodeId && services.length > 0,
  );
}

/** It runs a short job on each node, and changes nothing. `from` and `to` are ids. */
export async function previewDataMove(controller: Controller, request: DataMoveRequest): Promise<DataMovePreview> {
  return (await examine(controller, controller, request)).preview;
}

export function moveWithData(
  controller: Controller,
  lease: Lease,
  request: Omit<FullRequest, "observer" | "settings">,
): Promise<DataMoveOutcome> {
  const { observer, settings } = controller;
  return runAction(actionContext(controller, lease), kind, { ...request, observer, settings });
}
