import { UserError } from "../../base/errors.js";
import { nameList, suggestion } from "../../base/text.js";
import type { Swarm, SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { type LimitRow, limitRows, type NodeWord } from "../../control/limits/overview.js";
import { recentDecision } from "../../control/limits/recent-decision.js";
import { changeResets, readResets, type Resets } from "../../control/limits/resets.js";
import { type Wishes, wishesOf } from "../../control/limits/wishes.js";
import { connectDocker } from "../../docker/client.js";
import { connectSwarm } from "../../docker/swarm.js";
import type { LimitDecision } from "../../store/limits.js";
import type { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { findService } from "../lookup.js";
import { type LimitsView, renderLimits } from "../render/limits.js";
import { lookAtLimits, spreadLimits } from "../spread-limits.js";
import { printResult } from "../terminal.js";
import { withStore } from "../with-store.js";

const ACTIONS = ["show", "apply", "reset"] as const;
type Action = (typeof ACTIONS)[number];
const EVENTS_SHOWN = 5;

/** `only` is the one service that the command is about. */
type Scene = { state: SwarmState; store: Store; settings: Settings; wishes: Wishes; only: string | undefined };

function actionOf(word = "show"): Action {
  const action = ACTIONS.find((known) => known === word.toLowerCase());
  if (action) return action;
  throw new UserError(`limits cannot "${word}".${suggestion(word, ACTIONS)} Use show, apply or reset, then a service.`);
}

function rowsOf(scene: Scene, nodes: Map<string, NodeWord>, decision?: LimitDecision): LimitRow[] {
  const { state, wishes, settings, only } = scene;
  const staleAfter = Math.max(settings.load.staleAfter, 3 * settings.agent.interval);
  const rows = limitRows({ state, wishes, nodes, decision, staleAfter, now: Date.now() });
  return rows.filter(({ service }) => only === undefined || service === only);
}

function viewOf(scene: Scene, limits: LimitRow[]): LimitsView {
  const wishes = scene.wishes.wishes.filter(({ service }) => scene.only === undefined || service.name === scene.only);
  const learners = wishes.filter(({ auto }) => auto);
  const waiting = ["AlphaR has made no recent decision. It needs a running daemon, and one interval of load."];
  return {
    limits,
    faults: wishes.flatMap(({ service, faults }) => faults.map((fault) => ({ service: service.name, fault }))),
    notes: [
      ...(learners.some(({ held }) => held === undefined) ? (recentDecision(scene)?.notes ?? waiting) : []),
      ...learners.flatMap(({ service, held }) => (held ? `${service.name} has no learned limits: ${held}.` : [])),
    ],
    events: scene.store.limits.events(EVENTS_SHOWN),
  };
}

function recordResets(swarm: Swarm, action: Action, { wishes: { wishes }, only }: Scene): Promise<Resets> {
  return changeResets(swarm, (before) => {
    const kept = wishes.filter(({ service, digest }) =>
      only === undefined || service.name === only ? action === "reset" : before[service.id] === digest,
    );
    return Object.fromEntries(kept.map(({ service, digest }) => [service.id, digest]));
  });
}

const isUnsettled = ({ state }: LimitRow): boolean => state === "pending" || state === "unknown";

export const run: Run = async ({ settings, format, text }) => {
  const action = actionOf(text("action"));
  const client = await connectDocker();
  const swarm = await connectSwarm(client);
  const [state, resets] = await Promise.all([swarm.read(), readResets(swarm)]);
  const named = text("service");
  const only = named === undefined ? undefined : findService(state.services, named).name;
  return withStore(settings, action === "show" ? "read" : "write", async (store) => {
    const scene = { state, store, settings, only, wishes: wishesOf(state, resets, settings) };
    if (action === "show") {
      const view = viewOf(scene, rowsOf(scene, await lookAtLimits({ ...scene, client }), recentDecision(scene)));
      return printResult(format, view, renderLimits(view, Date.now()));
    }
    scene.wishes = wishesOf(state, await recordResets(swarm, action, scene), settings);
    const kind = action === "reset" ? "reset" : "applied";
    store.limits.record({ at: Date.now(), kind, message: `the limits of ${only ?? "every service"}, by hand` });
    // Learned limits come back with the daemon's next decision, which `apply` does not wait for.
    const rows = (nodes: Map<string, NodeWord>): LimitRow[] =>
      rowsOf(scene, nodes).filter(({ origin }) => action === "reset" || origin !== "learned");
    const limits = rows(await spreadLimits({ ...scene, client }, (nodes) => !rows(nodes).some(isUnsettled)));
    const view = viewOf(scene, limits);
    printResult(format, view, renderLimits(view, Date.now()));
    const undone = limits.filter((row) => isUnsettled(row) || row.state === "failed");
    if (undone.length === 0) return;
    const nodes = nameList([...new Set(undone.map(({ node }) => node ?? "?"))]);
    throw new UserError(
      `The ${action} is recorded, but not confirmed on ${nodes}. See the reasons, and the agents there.`,
    );
  });
};
