import { groupBy } from "../../base/collections.js";
import { DAY } from "../../base/units.js";
import type { Blocker } from "../../cluster/blocker.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import { SETTINGS_HIDDEN, visibleSettings } from "../../cluster/stored-settings.js";
import type { Inspection, LiveService, Swarm, SwarmState } from "../../cluster/swarm.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import type { Past } from "../../policy/policy.js";
import { crashLoopBlocker } from "../../policy/safety.js";
import type { Report } from "../../protocol/report.js";
import { clockWentBack } from "../../store/clock.js";
import { Store } from "../../store/store.js";
import { readUptime } from "../../store/uptime.js";
import { withBarredNodes } from "../actions/move/barred-nodes.js";
import { engineBlockers, whyUnsteady } from "../actions/move/engine-blockers.js";
import { type Ledger, readLedger } from "../actions/ledger.js";
import { describePause, isInForce } from "../actions/pause.js";
import { needsRecovery } from "../actions/move/leftovers.js";
import { describeAction } from "../actions/records.js";
import { whyStillMarked } from "../actions/writer.js";
import { maintenanceBlocker } from "../maintenance/status.js";
import { assembleSnapshot, type Evidence, placedTasks, sightingsOf } from "./assemble.js";
import { withDataFacts } from "./data.js";
import { type SafetyChecks, safetyChecksOf } from "./safety-checks.js";
import { RegistryAnswers, type RegistryQuery } from "./images.js";
import { needsConfirming } from "./mounts.js";

export type Observation = {
  /** With the config's rules written in. */
  snapshot: Snapshot;
  state: SwarmState;
  ledger: Ledger;
  past: Past;
  /** Why no move should start now, whoever asks. */
  unsteady: string | undefined;
  /** Who paused swarmopt, if it is paused. That too binds everyone. */
  paused: string | undefined;
  safetyChecks: SafetyChecks;
  /** A proxy hides what `swarmopt set` stored. */
  settingsHidden?: boolean;
  now: number;
};

/** What a person should hear before anything else. */
export function alertsOf(
  { state, ledger, paused, unsteady, safetyChecks, settingsHidden }: Observation,
  isMoving = false,
): string[] {
  const subject = ledger.journal
    ? `A ${describeAction(ledger.journal)} is under way, or was interrupted`
    : "A move has left changes behind";
  const open = needsRecovery(state, ledger)
    ? `${subject}, so a node may be paused. If no swarmopt is at work, run \`swarmopt recover\`.`
    : undefined;
  return [
    // The marks of this process's own move need no recovery.
    ...(isMoving ? [] : [open, ...whyStillMarked(state)]),
    settingsHidden ? SETTINGS_HIDDEN : undefined,
    paused,
    unsteady,
    safetyChecks.alarm?.reason,
  ].filter((alert) => alert !== undefined);
}

/** A short look at the manager's own node, which checks the given host paths too. */
export type Probe = (paths: string[]) => Promise<Report>;

const UPTIME_WINDOW = 3 * DAY;

type Measurements = Pick<Evidence, "facts" | "window">;

/** Joins what Swarm says with what the agents measured. It writes to neither. */
export class Observer {
  private probed: Measurements | undefined;
  private readonly registries: RegistryAnswers;

  constructor(
    private readonly swarm: Swarm,
    private readonly store: Store,
    private readonly probe?: Probe,
  ) {
    this.registries = new RegistryAnswers(swarm, store);
  }

  private static measurements(store: Store, state: SwarmState, { load }: Settings, now: number): Measurements {
    // After a step back, no node has a sample of known age.
    const nodeIds = new Set(clockWentBack(store.database, now) ? [] : state.nodes.map((node) => node.id));
    const window = store.loadWindow({ from: now - load.window, to: now, percentile: load.percentile, nodeIds });
    return { facts: store.nodeFacts(), window };
  }

  /** Without a daemon, the node within reach is measured on the spot, once. */
  private async withProbe(stored: Measurements, state: SwarmState, settings: Settings): Promise<Measurements> {
    const lastAt = stored.window.outside.get(state.localNodeId)?.lastAt ?? -Infinity;
    if (!this.probe || Date.now() - lastAt <= settings.load.staleAfter) return stored;
    if (!this.probed) {
      const binds = state.services.flatMap(({ mounts }) =>
        mounts.filter((m) => needsConfirming(m, settings.sharedPaths)),
      );
      const scratch = Store.inMemory();
      scratch.addReport(await this.probe([...new Set(binds.flatMap((mount) => mount.source ?? []))]), Date.now());
      this.probed = Observer.measurements(scratch, state, settings, Date.now());
      scratch.close();
    }
    const { facts, window } = this.probed;
    return {
      facts: new Map([...stored.facts, ...facts]),
      window: {
        tasks: new Map([...stored.window.tasks, ...window.tasks]),
        outside: new Map([...stored.window.outside, ...window.outside]),
        flows: stored.window.flows,
      },
    };
  }

  private async inspectImages(state: SwarmState, facts: Evidence["facts"]): Promise<Evidence["images"]> {
    const seen = sightingsOf(placedTasks(state), facts);
    const images = new Map<string, Inspection | undefined>();
    for (const { id, mode, image } of state.services)
      if (mode === "replicated" && image !== undefined && !seen.has(id) && !images.has(image))
        images.set(image, await this.swarm.inspectImage(image));
    return images;
  }

  async observe(settings: Settings, ask?: RegistryQuery): Promise<Observation> {
    const state = await this.swarm.read();
    const ledger = await readLedger(this.swarm);
    const settingsHidden = (await visibleSettings(this.swarm)) === undefined;
    const stored = Observer.measurements(this.store, state, settings, Date.now());
    const { facts, window } = await this.withProbe(stored, state, settings);
    const images = await this.inspectImages(state, facts);
    const registryAnswers = await this.registries.read(state, ask);
    const now = Date.now();
    const uptime = readUptime(this.store.database, now - UPTIME_WINDOW);
    const tasksOf = groupBy(state.tasks, (task) => task.serviceId);
    const blockersOf = (service: LiveService): Blocker[] =>
      engineBlockers(state, service, ledger).concat(
        crashLoopBlocker(tasksOf.get(service.id) ?? [], settings.safety, now) ?? [],
      );
    const snapshot = assembleSnapshot(
      { state, facts, window, uptime, images, registryAnswers, now, blockersOf },
      settings,
    );
    const deployedAt = new Map(state.services.map((service) => [service.name, ledger.deployedAt(service)]));
    const past = { moves: ledger.moves, deployedAt };
    const fault = whyUnsteady(state);
    const unsteady = fault && `No move can start: ${fault}.`;
    const paused = isInForce(ledger.pause, now) ? describePause(ledger.pause) : undefined;
    const ruled = await withDataFacts(this.swarm, withBarredNodes(withSettings(snapshot, settings), state));
    const safetyChecks = safetyChecksOf({ state, snapshot: ruled, ledger, now }, this.store, settings);
    safetyChecks.wait ??= await maintenanceBlocker(this.swarm, now);
    return {
      snapshot: ruled,
      state,
      ledger,
      past,
      unsteady,
      paused,
      safetyChecks,
      settingsHidden,
      now,
    };
  }
}
