import { rest } from "../../base/rest.js";
import { SECOND } from "../../base/units.js";
import { digest } from "../../cluster/specs.js";
import { isServing, type StoredService, type Swarm, SwarmError } from "../../cluster/swarm.js";
import { isHeld, isTied, tieOf } from "../../cluster/tie.js";
import { readLedger } from "../actions/ledger.js";
import { details as moveDetails } from "../actions/move-with-data/run.js";
import { isWanted } from "../actions/slots.js";
import { bringHome } from "./bring-home.js";
import { readStanding, type Standing, wantedTie } from "./ties.js";

/** Swarm places a deploy's task within a tenth of a second, and a guard refuses it a moment later. */
const CLOSE_WATCH = { every: 20, for: 3 * SECOND };
const WATCH = { unsettled: 200, settled: 2 * SECOND };

/** A move with data brings its own services home. */
async function isBeingMoved(swarm: Swarm, serviceId: string): Promise<boolean> {
  const { journal } = await readLedger(swarm);
  return moveDetails.safeParse(journal).data?.services.some(({ id }) => id === serviceId) ?? false;
}

const isDeploy = ({ spec, previousSpec, updateState }: StoredService): boolean =>
  !tieOf(spec) && !isHeld(spec) && previousSpec !== undefined && !updateState?.startsWith("rollback");

function restAfter({ tasks, stored }: Standing, sinceChange: number): number {
  const isSettled = tasks.filter(isWanted).every(isServing) && stored.updateState !== "updating";
  if (sinceChange < (isSettled ? CLOSE_WATCH.for / 10 : CLOSE_WATCH.for)) return CLOSE_WATCH.every;
  return isSettled ? WATCH.settled : WATCH.unsettled;
}

/** Watches each kept service for as long as it is without its tie, and brings it home if Swarm takes it elsewhere. */
export class Followers {
  private readonly running = new Map<string, { changed: AbortController; done: Promise<void> }>();

  constructor(
    private readonly swarm: Swarm,
    private readonly signal: AbortSignal,
    private readonly tell: {
      done(service: string, news: { message: string; hasStrayed?: boolean }): void;
      failed(error: unknown): void;
    },
  ) {}

  /** Looks at the service now. */
  look(serviceId: string): void {
    const known = this.running.get(serviceId);
    if (known) return known.changed.abort();
    const follower = { changed: new AbortController(), done: Promise.resolve() };
    this.running.set(serviceId, follower);
    follower.done = this.follow(serviceId, follower)
      .catch((error: unknown) => this.tell.failed(error))
      .finally(() => this.running.delete(serviceId));
  }

  has(serviceId: string): boolean {
    return this.running.has(serviceId);
  }

  async end(): Promise<void> {
    await Promise.all(Array.from(this.running.values(), ({ done }) => done));
  }

  private async follow(serviceId: string, follower: { changed: AbortController }): Promise<void> {
    const { swarm, signal } = this;
    let deploy: StoredService | undefined;
    for (let changedAt = performance.now(); !signal.aborted;) {
      if (follower.changed.signal.aborted) changedAt = performance.now();
      follower.changed = new AbortController();
      const [standing, isMoved] = await Promise.all([readStanding(swarm, serviceId), isBeingMoved(swarm, serviceId)]);
      if (!standing || isMoved) return;
      const { stored } = standing;
      // Swarm's own rollback erases the deploy, so it is remembered here.
      if (isDeploy(stored) && digest(stored.spec) !== digest(deploy?.spec)) deploy = stored;
      const homing = await bringHome(swarm, standing, deploy).catch((error: unknown) => {
        if (!SwarmError.is(error, "conflict")) throw error;
        return { state: "written", message: undefined } as const;
      });
      if (homing.state === "written") {
        if (homing.message === undefined) continue;
        deploy = undefined;
        this.tell.done(stored.spec.Name, { ...homing, message: homing.message });
        continue;
      }
      const isOver = homing.state === "home" && (isTied(stored.spec) || !wantedTie(standing));
      if (isOver && !follower.changed.signal.aborted) return;
      const wait = restAfter(standing, performance.now() - changedAt);
      await rest(wait, AbortSignal.any([signal, follower.changed.signal]));
    }
  }
}
