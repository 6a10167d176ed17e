import { sum } from "../../base/collections.js";

/** How much the next state's value counts. It is small because a plan may stop after any move. */
export const DISCOUNT = 0.2;

/** Eq. 1: each container's node is one digit, in the base of the number of nodes. */
export function actionNumber(locations: readonly number[], nodes: number): number {
  return locations.reduceRight((action, node) => action * nodes + node, 0);
}

export function locationsOf(action: number, nodes: number, containers: number): number[] {
  return Array.from({ length: containers }, (_, container) => Math.floor(action / nodes ** container) % nodes);
}

/** One row for each container, with a 1 in its node's column. */
export function locationMatrix(locations: readonly number[], nodes: number): number[] {
  const matrix = Array<number>(locations.length * nodes).fill(0);
  locations.forEach((node, container) => (matrix[container * nodes + node] = 1));
  return matrix;
}

/** S for one metric of each node, from 0 to 1. Eq. 4 as printed is least when load is even; Table I is its reciprocal. */
export function stateValue(metrics: readonly number[]): number {
  return 1 / Math.sqrt(sum(metrics.map((metric) => (1 - metric) ** 2)));
}
