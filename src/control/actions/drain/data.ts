import { groupBy } from "../../../base/collections.js";
import { type Constrained, constraintChecker, parseConstraint } from "../../../cluster/constraints.js";
import { bindingMounts, keepsData } from "../../../cluster/pins.js";
import type { Mount, Node, Service } from "../../../cluster/snapshot.js";
import type { LiveTask } from "../../../cluster/swarm.js";

/** Where a service's data is, and so where Swarm may start it. */

/** Swarm itself starts a task only where its cluster volume can be had. */
function localMounts(service: Service): Mount[] {
  return bindingMounts(service).filter(
    (mount) => mount.type !== "cluster" && keepsData({ ...service, mounts: [mount] }),
  );
}

const isAnonymous = ({ type, source }: Mount): boolean => type === "volume" && !source;

/** Those that the owner has not given up with `ignore-mounts`. */
export const anonymousVolumes = (service: Service): Mount[] => localMounts(service).filter(isAnonymous);

export type Whereabouts = {
  mounts: Mount[];
  /** The ids of the nodes that have the data. */
  nodes: string[];
  /** Whether all of those nodes see the same data. Otherwise each has its own. */
  shared: boolean;
};

/** Undefined if every node that the service's constraints admit has its data. `tasks` are those that Swarm wants. */
export function whereabouts(
  service: Service,
  tasks: readonly LiveTask[],
  nodes: readonly Node[],
): Whereabouts | undefined {
  const hosts = [...groupBy(tasks, ({ nodeId }) => nodeId).keys()].filter((id) => id !== undefined);
  const local = localMounts(service).filter((mount) => !isAnonymous(mount));
  if (local.length > 0) return { mounts: local, nodes: hosts, shared: false };
  // A read-only bind is left out: where its path is missing, the task is rejected and Swarm tries another node.
  const mounts = bindingMounts(service).filter(
    ({ type, readOnly, shared, availableOn }) => shared && availableOn && !(type === "bind" && readOnly),
  );
  const has = ({ id }: Node): boolean => hosts.includes(id) || mounts.every((mount) => mount.availableOn!.includes(id));
  const unmet = constraintChecker(service.constraints);
  const admitted = nodes.filter((node) => hosts.includes(node.id) || unmet(node) === undefined);
  return admitted.every(has) ? undefined : { mounts, nodes: admitted.filter(has).map(({ id }) => id), shared: true };
}

/** Whether the owner's own constraints admit no other node, not even one that joins later. */
export function isConfined(
  { constraints }: Pick<Service, "constraints">,
  allowed: readonly string[],
  nodes: readonly Constrained[],
): boolean {
  const naming = constraints.some((text) => {
    const constraint = parseConstraint(text);
    return constraint?.equal && /^node\.(id$|hostname$|labels\.)/i.test(constraint.key);
  });
  const unmet = constraintChecker(constraints);
  return naming && nodes.every((node) => allowed.includes(node.id) || unmet(node) !== undefined);
}
