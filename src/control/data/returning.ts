import { rest } from "../../base/rest.js";
import { nameList, printable } from "../../base/text.js";
import { MINUTE, SECOND } from "../../base/units.js";
import { type NodeSpec, RETURNING_LABEL } from "../../cluster/specs.js";
import { type LiveNode, type StoredService, type Swarm, SwarmError } from "../../cluster/swarm.js";
import { isWanted } from "../actions/slots.js";
import { readDataRecord } from "./record.js";
import { homeOf } from "./ties.js";

/**
 * A node that Swarm takes for down may only be cut off, with its tasks still running. When it returns, Swarm starts their
 * replacements without waiting for them to stop, which puts two writers on a kept volume. So such a node is paused while
 * it is down, and resumed once its old tasks have ended. The node's label is all the state, so this takes no lease.
 */

const LOOKS = { usual: 5 * SECOND, returned: 200 };
const USUAL_GRACE = 10 * SECOND;
/** Swarm can lose track of a task, which then seems to run for ever. */
const BEYOND_GRACE = MINUTE;

const isMarked = ({ labels }: LiveNode): boolean => Object.hasOwn(labels, RETURNING_LABEL);
const isDown = ({ state }: LiveNode): boolean => state === "down";

function graceOf({ spec }: StoredService): number {
  const nanoseconds = (spec.TaskTemplate.ContainerSpec as { StopGracePeriod?: number } | undefined)?.StopGracePeriod;
  return nanoseconds === undefined ? USUAL_GRACE : nanoseconds / 1e6;
}

/** The services whose data is kept on the node, and of which a task that Swarm has given up may still run there. */
async function oldWriters(swarm: Swarm, node: LiveNode): Promise<StoredService[]> {
  const [record, tasks] = await Promise.all([readDataRecord(swarm), swarm.tasks("node", node.id)]);
  if (!record.kept.some((each) => each.node === node.id)) return [];
  const old = tasks.filter(
    (task) => task.serviceId && ["starting", "running"].includes(task.state) && (isDown(node) || !isWanted(task)),
  );
  const services = await Promise.all(Array.from(new Set(old.map((task) => task.serviceId)), (id) => swarm.service(id)));
  return services.filter((each): each is StoredService => each !== undefined && homeOf(each.spec, record) === node.id);
}

/** Says whether it wrote. On a conflict it does not, and the next look tries again. */
async function editNode(swarm: Swarm, id: string, edit: (spec: NodeSpec) => NodeSpec | undefined): Promise<boolean> {
  const stored = await swarm.node(id);
  const spec = stored && edit(stored.spec);
  if (!spec) return false;
  try {
    await swarm.updateNode(stored, spec);
    return true;
  } catch (error) {
    if (SwarmError.is(error, "conflict")) return false;
    throw error;
  }
}

async function pause(swarm: Swarm, node: LiveNode): Promise<string[]> {
  if (!isDown(node) || isMarked(node) || node.availability !== "active") return [];
  const names = (await oldWriters(swarm, node)).map(({ spec }) => spec.Name);
  const paused = (spec: NodeSpec): NodeSpec | undefined =>
    spec.Availability === "active"
      ? { ...spec, Availability: "pause", Labels: { ...spec.Labels, [RETURNING_LABEL]: "" } }
      : undefined;
  if (names.length === 0 || !(await editNode(swarm, node.id, paused))) return [];
  const message = `Paused ${node.hostname}, which is down, so that no new task starts there before the old one of ${nameList(names)} has ended.`;
  return [printable(message)];
}

async function mayResume(swarm: Swarm, node: LiveNode): Promise<boolean> {
  if (!isMarked(node)) return false;
  const writers = await oldWriters(swarm, node);
  if (writers.length === 0) return true;
  return !isDown(node) && Date.now() - node.updatedAt > Math.max(...writers.map(graceOf)) + BEYOND_GRACE;
}

/** An availability that the operator has set meanwhile stays. */
function resumed(spec: NodeSpec): NodeSpec | undefined {
  const { [RETURNING_LABEL]: mark, ...Labels } = spec.Labels ?? {};
  if (mark === undefined) return undefined;
  return { ...spec, Labels, Availability: spec.Availability === "pause" ? "active" : spec.Availability };
}

async function resume(swarm: Swarm, node: LiveNode): Promise<string[]> {
  if (!(await mayResume(swarm, node)) || !(await editNode(swarm, node.id, resumed))) return [];
  return [printable(`${node.hostname} no longer waits for its old tasks.`)];
}

export async function hasReturnedNodes(swarm: Swarm, nodes: readonly LiveNode[]): Promise<boolean> {
  return (await Promise.all(nodes.map((node) => mayResume(swarm, node)))).includes(true);
}

/** For a command, which pauses none, since it will not be there when the node returns. */
export async function resumeReturnedNodes(swarm: Swarm): Promise<string[]> {
  return (await Promise.all((await swarm.nodes()).map((node) => resume(swarm, node)))).flat();
}

export class ReturningNodes {
  private changed = new AbortController();

  constructor(
    private readonly swarm: Swarm,
    private readonly tell: { done(message: string): void; failed(error: unknown): void },
  ) {}

  /** Looks at the nodes now. */
  look(): void {
    this.changed.abort();
  }

  /** Says whether a node is back, and still paused. */
  private async tend(): Promise<boolean> {
    const { swarm } = this;
    const nodes = await swarm.nodes();
    const news = await Promise.all(nodes.flatMap((node) => [pause(swarm, node), resume(swarm, node)]));
    for (const each of news.flat()) this.tell.done(each);
    return nodes.some((node) => isMarked(node) && !isDown(node));
  }

  async watch(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      this.changed = new AbortController();
      const isWaiting = await this.tend().catch((error: unknown) => this.tell.failed(error));
      await rest(isWaiting ? LOOKS.returned : LOOKS.usual, AbortSignal.any([signal, this.changed.signal]));
    }
  }
}
