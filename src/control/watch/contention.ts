import { messageOf } from "../../base/errors.js";
import type { Log } from "../../base/log.js";
import { rest } from "../../base/rest.js";
import { formatDuration, MINUTE, SECOND } from "../../base/units.js";
import { SwarmError } from "../../cluster/swarm.js";
import { withCures } from "../../contention/cures.js";
import { advance, type Episode, type Episodes, topicOf } from "../../contention/episodes.js";
import { findSymptoms, timingFor } from "../../contention/find.js";
import type { Slowdown } from "../../contention/slowdown.js";
import type { NewEvent } from "../../store/events.js";
import { readNodeFacts } from "../../store/samples.js";
import { readState, saveState } from "../../store/states.js";
import { isMeasured, readNodeWaits, type Scene } from "../contention.js";
import type { Controller } from "../controller.js";
import { untilAborted } from "../until-aborted.js";
import { readSeen } from "./recorder.js";

/** Writes the beginning and the end of each slowdown into the timeline. */

type Means = Pick<Controller, "store" | "observer" | "settings">;

/** Observing a large swarm takes seconds, and a service that is always throttled must not cause that at every look. */
const SCENE_LASTS = 5 * MINUTE;

function beginning(slowdown: Slowdown, at: number): NewEvent {
  const { service, by, message, cures } = slowdown;
  const services = by.map((user) => user.service);
  return {
    at,
    topic: topicOf(slowdown),
    kind: "began",
    subject: service,
    message,
    services,
    command: cures[0]!.command,
  };
}

function ending({ topic, service, since, lastSeen }: Episode, at: number): NewEvent {
  const what = topic === "neighbour" ? "been slowed by others" : "met a limit of its own";
  const message = `${service} has not ${what} for ${formatDuration(at - lastSeen)}. That lasted about ${formatDuration(lastSeen - since)}.`;
  return { at, topic, kind: "ended", subject: service, message };
}

export class ContentionRecorder {
  private scene: (Scene & { at: number }) | undefined;

  constructor(private readonly means: Means) {}

  private async observe(oldest: number): Promise<Scene> {
    if (this.scene && this.scene.at >= oldest) return this.scene;
    const { snapshot, paused, unsteady } = await this.means.observer.observe(this.means.settings);
    this.scene = { snapshot, paused, unsteady, at: performance.now() };
    return this.scene;
  }

  async look(): Promise<void> {
    const { store, settings } = this.means;
    const { interval } = settings.agent;
    const [timing, at, started] = [timingFor(interval), Date.now(), performance.now()];
    const nodes = readNodeWaits(store, timing, at);
    const known = readState<Episodes>(store.database, "episodes") ?? { at, episodes: {} };
    if (nodes.length === 0) this.scene = undefined;
    if (nodes.length + Object.keys(known.episodes).length === 0) return;

    const isUnknown = ({ service, nodeId }: Episode): boolean => {
      const seen = readSeen(store);
      const mayRunThere = seen.nodes[nodeId] && !seen.nodes[nodeId].down;
      if (!mayRunThere || !Object.values(seen.services).some(({ name }) => name === service)) return false;
      return !isMeasured(readNodeFacts(store.database, [nodeId]).get(nodeId), timing, at);
    };
    const judge = async (oldest: number): Promise<{ state: Episodes; events: NewEvent[] }> => {
      const scene = nodes.length > 0 ? await this.observe(oldest) : undefined;
      const symptoms = scene ? findSymptoms(nodes, scene.snapshot, timing, at) : [];
      const state = structuredClone(known);
      const { began, ended } = advance(state, { at, interval, window: timing.window, symptoms, isUnknown });
      // What is told, and its cure, must hold for the swarm as it is now.
      if (began.length > 0 && this.scene!.at < started) return judge(started);
      const mayMove = scene?.paused === undefined && scene?.unsteady === undefined;
      const cured = scene && began.length > 0 ? withCures(symptoms, nodes, scene.snapshot, mayMove) : [];
      const beginnings = began.map((symptom) => beginning(cured[symptoms.indexOf(symptom)]!, at));
      return { state, events: [...beginnings, ...ended.map((episode) => ending(episode, at))] };
    };
    const { state, events } = await judge(started - SCENE_LASTS);
    const save = store.database.transaction(() => {
      for (const event of events) store.events.add(event);
      saveState(store.database, "episodes", state);
    });
    save.immediate();
  }
}

/** Looks once for each interval of the agents, until the signal aborts. */
export async function watchContention(means: Means & { signal: AbortSignal }, log: Log): Promise<void> {
  const { settings, signal } = means;
  const recorder = new ContentionRecorder(means);
  let lastFailure: string | undefined;
  while (await rest(Math.max(SECOND, settings.agent.interval), signal)) {
    try {
      await untilAborted(recorder.look(), signal);
    } catch (error) {
      const reason = messageOf(error);
      // The daemon's health already tells of a swarm that is out of reach.
      if (reason !== lastFailure && !SwarmError.is(error, "unavailable"))
        log.warn({ reason }, "the timeline misses events");
      lastFailure = reason;
    }
  }
}
