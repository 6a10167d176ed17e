/**
 * Multiopt's score of a node (Liu et al., 2018), on the four factors that the ACO_MCMS paper keeps: free CPU, free
 * memory, association and clustering, each from 0 to 1 and weighed alike. Association is read as how well the shape
 * of the container's needs matches the shape of the node's free room. Higher is better.
 */
export function multioptScore({ cpu, memory, neededCpu, neededMemory, related }) {
  const freeCpu = Math.max(0, 1 - cpu);
  const freeMemory = Math.max(0, 1 - memory);
  const lengths = Math.hypot(neededCpu, neededMemory) * Math.hypot(freeCpu, freeMemory);
  const association = lengths > 0 ? (neededCpu * freeCpu + neededMemory * freeMemory) / lengths : 0;
  return 1 - cpu - neededCpu + (1 - memory - neededMemory) + association + related;
}
