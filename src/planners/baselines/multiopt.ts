/** A node as Multiopt sees it for one container. Loads and needs are shares of the node's capacity. */
export type Prospect = {
  cpu: number;
  memory: number;
  neededCpu: number;
  neededMemory: number;
  /** The share of the services that the container calls, or is called by, that run on the node. */
  related: number;
};

/**
 * Multiopt's score of a node (Liu et al., 2018), on the four factors that the ACO_MCMS paper keeps: free CPU, free
 * memory, association and clustering, each from 0 to 1 and weighed alike. Association is read as how well the shape
 * of the container's needs matches the shape of the node's free room. Higher is better.
 */
export function multioptScore({ cpu, memory, neededCpu, neededMemory, related }: Prospect): number {
  const freeCpu = Math.max(0, 1 - cpu);
  const freeMemory = Math.max(0, 1 - memory);
  const lengths = Math.hypot(neededCpu, neededMemory) * Math.hypot(freeCpu, freeMemory);
  const association = lengths > 0 ? (neededCpu * freeCpu + neededMemory * freeMemory) / lengths : 0;
  return 1 - cpu - neededCpu + (1 - memory - neededMemory) + association + related;
}
