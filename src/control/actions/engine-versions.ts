/** What each release of the engine does wrong, as far as a move must know. A version that cannot be read counts as old. */

const partsOf = (version: string): number[] => version.split(".").map((part) => Number.parseInt(part) || 0);

export const majorOf = (version: string): number => partsOf(version)[0]!;

export function isAtLeast(version: string, release: string): boolean {
  const actual = partsOf(version);
  const differences = partsOf(release).map((part, index) => (actual[index] ?? 0) - part);
  return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}

/** Before 29.7 the leader panics when a task has a placement and its service has none. */
export const survivesMissingPlacement = (version: string): boolean => isAtLeast(version, "29.7");

/** Before 29.6 the constraint enforcer adds up the reservations of finished jobs too. */
export const countsFinishedJobs = (version: string): boolean => !isAtLeast(version, "29.6");

/** Before 23.0.2 the enforcer has its test the wrong way round, and rejects a task whose generic resource is there. */
export const rejectsGenericResources = (version: string): boolean => !isAtLeast(version, "23.0.2");

/** These drop the open connections to a virtual IP the moment that a task on another node is told to stop. */
export function cutsMeshConnections(version: string): boolean {
  const between = (first: string, fixed: string): boolean => isAtLeast(version, first) && !isAtLeast(version, fixed);
  return between("25.0.13", "25.0.15") || between("29.0.0", "29.1.5");
}
