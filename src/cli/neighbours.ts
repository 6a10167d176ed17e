import { measureOnce } from "../agent/sampler.js";
import { UserError } from "../base/errors.js";
import { SECOND } from "../base/units.js";
import type { Settings } from "../config/settings.js";
import { hasWaiting, timingFor } from "../contention/find.js";
import type { Contention } from "../contention/slowdown.js";
import { contentionIn, readContention, type Scene } from "../control/contention.js";
import { connectDocker } from "../docker/client.js";
import type { Report } from "../protocol/report.js";
import { Store } from "../store/store.js";
import { progress } from "./terminal.js";

/** Who is slowed by whom, for a command: from the daemon's database or, without one, from a look at this node. */

const GLANCE = 1.5 * SECOND;
/** Long enough that the command's own start does not pass for a neighbour. */
const WATCH = 6 * SECOND;

/** A glance will do for a node whose CPUs and disks have time to spare, and on which no task meets a limit. */
async function lookHere({ agent }: Settings): Promise<Report> {
  const client = await connectDocker();
  const glance = await measureOnce(client, agent, { milliseconds: GLANCE });
  if (!glance.samples.slice(-1).some(hasWaiting)) return { ...glance, samples: [] };
  progress(`Some tasks here are waiting, so watching them for ${WATCH / SECOND} s...`);
  return measureOnce(client, agent, { milliseconds: WATCH });
}

function contentionHere(report: Report, scene: Scene): Contention {
  const scratch = Store.inMemory();
  try {
    scratch.addReport(report, Date.now());
    const found = contentionIn(scratch, scene, { window: 2 * WATCH, least: WATCH / 2, fresh: WATCH });
    return { ...found, window: Math.round((report.samples.length > 0 ? WATCH : GLANCE) / SECOND) };
  } finally {
    scratch.close();
  }
}

/** A socket proxy may hide the containers, which is no reason to hold back the rest of an answer. */
function unmeasured(error: unknown): undefined {
  if (!(error instanceof UserError)) throw error;
}

/** `onlyHere` is this node's hostname, if no daemon has measured the others. */
export async function withContention<T extends Scene>(
  store: Store,
  settings: Settings,
  observing: Promise<T>,
): Promise<{ observation: T; contention: Contention; onlyHere?: string }> {
  const since = Date.now() - timingFor(settings.agent.interval).fresh;
  const hasDaemon = [...store.nodeFacts().values()].some(({ reportedAt }) => reportedAt > since);
  const [observation, report] = await Promise.all([
    observing,
    hasDaemon ? undefined : lookHere(settings).catch(unmeasured),
  ]);
  if (!report) return { observation, contention: readContention(store, observation, settings) };
  const onlyHere = observation.snapshot.nodes.find(({ id }) => id === report.nodeId)?.hostname ?? report.nodeId;
  return { observation, contention: contentionHere(report, observation), onlyHere };
}
