import { groupBy } from "../../../base/collections.js";
import type { Blocker } from "../../../cluster/blocker.js";
import type { Replacement } from "../../../cluster/pins.js";
import { PAUSED_LABEL, TARGET_LABEL } from "../../../cluster/specs.js";
import { isServing, type LiveNode, type LiveService, type LiveTask, type SwarmState } from "../../../cluster/swarm.js";
import { evictionsByWrite, harmOfWrite } from "../evictions.js";
import { hasEnded } from "../slots.js";

/** Which nodes a move must write, or has Swarm write, and whether their other tasks can bear that. */

const networksOf = (task: LiveTask): string[] => (task.addresses ?? []).map((address) => address.split("/")[0]!);

type Index = {
  serving: Map<string, LiveTask[]>;
  /** By node id, and then by network id. */
  attached: Map<string | undefined, Map<string, string[]>>;
};
const indexes = new WeakMap<SwarmState, Index>();

function indexOf(state: SwarmState): Index {
  const known = indexes.get(state);
  if (known) return known;
  const live = groupBy(
    state.tasks.filter((task) => !hasEnded(task) && task.desiredState !== "shutdown"),
    (task) => task.nodeId,
  );
  const index = {
    serving: groupBy(state.tasks.filter(isServing), (task) => task.serviceId),
    attached: new Map([...live].map(([id, tasks]) => [id, groupBy(tasks.flatMap(networksOf), (network) => network)])),
  };
  indexes.set(state, index);
  return index;
}

/** One service's moves in one state of the swarm. */
export class NodeWrites {
  private readonly serving: LiveTask[];
  private readonly hosts: LiveNode[];
  private readonly counts: Map<string | undefined, LiveTask[]>;

  constructor(
    private readonly state: SwarmState,
    private readonly service: LiveService,
    private readonly method: Replacement,
  ) {
    this.serving = indexOf(state).serving.get(service.id) ?? [];
    this.counts = groupBy(this.serving, (task) => task.nodeId);
    this.hosts = state.nodes.filter(
      ({ id, state: health, availability }) => this.counts.has(id) && health === "ready" && availability === "active",
    );
  }

  private count(nodeId: string): number {
    return this.counts.get(nodeId)?.length ?? 0;
  }

  /** The nodes that Swarm could choose instead of the target. Constraints rule out the source and the empty ones. */
  private rivals(from: string | undefined, to: string): LiveNode[] {
    const others = this.hosts.filter(({ id }) => id !== to);
    return others.length === 1 && from === undefined ? [] : others.filter(({ id }) => id !== from);
  }

  /** Swarm writes a node when it gains its first task on an overlay network, and when it loses its last. */
  private hasNetworkWith(tasks: number, nodeId: string): boolean {
    const attached = indexOf(this.state).attached.get(nodeId);
    return this.serving
      .slice(0, 1)
      .flatMap(networksOf)
      .some((network) => (attached?.get(network)?.length ?? 0) === tasks);
  }

  private hasHalf(to: string): boolean {
    return 2 * this.count(to) >= this.serving.length;
  }

  canSteer(from: string, to: string): boolean {
    return !this.hasHalf(to) || this.rivals(from, to).length === 0;
  }

  /** Where the label would do harm, a target that has fewer replicas than each rival wins without it. */
  needsLabel(from: string | undefined, to: string): boolean {
    if (this.count(to) === 0 || this.hasHalf(to)) return false;
    if (evictionsByWrite(this.state, to, this.service).length === 0) return true;
    return this.rivals(from, to).some(({ id }) => this.count(id) <= this.count(to));
  }

  /** Once the old task has stopped, the target's side of the label may only tie with the rest, which must then be closed. */
  private tiedRivals(from: string | undefined, to: string): LiveNode[] {
    const ties = this.method === "restart" && 2 * this.count(to) === this.serving.length - 1;
    return ties && this.needsLabel(from, to) ? this.rivals(from, to) : [];
  }

  /** The pause only guards against a write by someone else, so a source that could not be resumed goes without. */
  toPause(from: string, to: string): string[] {
    // A lone task that is stopped first has nothing to fear from eviction.
    const wanted = this.method === "overlap" || this.count(from) > 1;
    const source = wanted && evictionsByWrite(this.state, from).length === 0 ? [from] : [];
    return [...source, ...this.tiedRivals(from, to).map(({ id }) => id)];
  }

  private harm(cause: string, node: LiveNode, arriving?: LiveService): Blocker | undefined {
    const harm = harmOfWrite(this.state, node.id, arriving);
    return harm && { ...harm, reason: `${cause} ${harm.reason}` };
  }

  whyNotFrom(source: LiveNode): Blocker | undefined {
    const { id } = source;
    if (this.count(id) === 0 || evictionsByWrite(this.state, id).length === 0 || !this.hasNetworkWith(1, id))
      return undefined;
    return this.harm(`taking the last task of an overlay network off ${source.hostname}`, source);
  }

  /** Without `from`, the answer holds for some source. */
  whyNotTo(target: LiveNode, from?: string): Blocker | undefined {
    const { id, hostname, labels } = target;
    if (PAUSED_LABEL in labels)
      return { code: "interrupted", reason: `a move has paused ${hostname}`, remedy: "swarmopt recover" };
    const joining =
      evictionsByWrite(this.state, id, this.service).length > 0 &&
      this.hasNetworkWith(0, id) &&
      this.harm(`attaching ${hostname} to its overlay network`, target, this.service);
    if (joining) return joining;
    if (!this.needsLabel(from, id)) return undefined;
    // Such a node would be a side of its own, and might be the emptiest.
    const labelled = this.rivals(from, id).find((node) => TARGET_LABEL in node.labels);
    if (labelled)
      return {
        code: "interrupted",
        reason: `${labelled.hostname} has the label of another move`,
        remedy: "swarmopt recover",
      };
    return [
      this.harm(`labelling ${hostname} as the target`, target, this.service),
      ...this.tiedRivals(from, id).map((node) => this.harm(`pausing and resuming ${node.hostname}`, node)),
    ].find(Boolean);
  }
}
