import { groupBy, mean } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import { formatDuration, MINUTE } from "../../base/units.js";
import type { Settings } from "../../config/settings.js";
import type { Event } from "../../store/events.js";
import { readNodeLoad } from "../../store/node-load.js";
import type { Store } from "../../store/store.js";
import type { Seen } from "./seen.js";

/** Finds the nodes that stay hot: above policy.hot in every fifth of the last ten minutes. */

const LONGEST = 10 * MINUTE;
const STEPS = 5;
/** A node that hovers at the line must not be told of again and again. */
const MARGIN = 0.05;
const WORDS = { cpu: "CPU", memory: "memory" } as const;

export function heatStep({ load, agent }: Settings): number {
  return Math.ceil(Math.max(Math.min(LONGEST, load.window) / STEPS, 1.5 * agent.interval));
}

/** Brings `seen` up to date, and gives the events. A node without enough samples stays as it was. */
export function findHeat(store: Store, settings: Settings, seen: Seen, at: number): Event[] {
  const step = heatStep(settings);
  const { hot } = settings.policy;
  const facts = store.nodeFacts();
  const loads = groupBy(readNodeLoad(store.database, "samples", at - STEPS * step, step), ({ nodeId }) => nodeId);
  return [...loads].flatMap(([id, rows]): Event[] => {
    const [node, size] = [seen.nodes[id], facts.get(id)?.host];
    if (!node || !size || rows.length < STEPS) return [];
    const shares = (["memory", "cpu"] as const).map((resource) => ({
      word: WORDS[resource],
      steps: rows.map((row) => row[resource] / size[resource]),
    }));
    const words = (some: typeof shares): string =>
      some.map(({ word, steps }) => `${percent(mean(steps))} of its ${word}`).join(" and ");
    const event = { at, topic: "heat", subject: node.hostname };
    if (node.hotSince === undefined) {
      const full = shares.filter(({ steps }) => steps.every((share) => share > hot));
      if (full.length === 0) return [];
      node.hotSince = at - STEPS * step;
      const message = `${node.hostname} has used ${words(full)} for ${formatDuration(STEPS * step)}.`;
      return [{ ...event, kind: "hot", message }];
    }
    if (shares.some(({ steps }) => mean(steps) > hot - Math.min(MARGIN, hot / 4))) return [];
    const message = `${node.hostname} is down to ${words(shares)}, after ${formatDuration(at - node.hotSince)}.`;
    node.hotSince = undefined;
    return [{ ...event, kind: "cooled", message }];
  });
}
