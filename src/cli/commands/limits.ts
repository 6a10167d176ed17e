import { UserError } from "../../base/errors.js";
import { nameList, suggestion } from "../../base/text.js";
import type { Swarm, SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { type LimitRow, limitRows, type NodeWord } from "../../control/limits/overview.js";
import { recentDecision } from "../../control/limits/recent-decision.js";
import { changeResets, readResets, type Resets } from "../../control/limits/resets.js";
import { type Requests, requestsOf } from "../../control/limits/requests.js";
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
type Context = { state: SwarmState; store: Store; settings: Settings; requests: Requests; only: string | undefined };

function actionOf(word = "show"): Action {
  const action = ACTIONS.find((known) => known === word.toLowerCase());
  if (action) return action;
  throw new UserError(`limits cannot "${word}".${suggestion(word, ACTIONS)} Use show, apply or reset, then a service.`);
}

function rowsOf(context: Context, nodes: Map<string, NodeWord>, decision?: LimitDecision): LimitRow[] {
  const { state, requests, settings, only } = context;
  const staleAfter = Math.max(settings.load.staleAfter, 3 * settings.agent.interval);
  const rows = limitRows({ state, requests, nodes, decision, staleAfter, now: Date.now() });
  return rows.filter(({ service }) => only === undefined || service === only);
}

function viewOf(context: Context, limits: LimitRow[]): LimitsView {
  const requests = context.requests.requests.filter(
    ({ service }) => context.only === undefined || service.name === context.only,
  );
  const learners = requests.filter(({ auto }) => auto);
  const waiting = ["AlphaR has made no recent decision. It needs a running daemon, and one interval of load."];
  return {
    limits,
    faults: requests.flatMap(({ service, faults }) => faults.map((fault) => ({ service: service.name, fault }))),
    notes: [
      ...(learners.some(({ held }) => held === undefined) ? (recentDecision(context)?.notes ?? waiting) : []),
      ...learners.flatMap(({ service, held }) => (held ? `${service.name} has no learned limits: ${held}.` : [])),
    ],
    events: context.store.events.latest(EVENTS_SHOWN, "limits"),
  };
}

function recordResets(swarm: Swarm, action: Action, { requests: { requests }, only }: Context): Promise<Resets> {
  return changeResets(swarm, (before) => {
    const kept = requests.filter(({ service, digest }) =>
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
    const context = { state, store, settings, only, requests: requestsOf(state, resets, settings) };
    if (action === "show") {
      const view = viewOf(
        context,
        rowsOf(context, await lookAtLimits({ ...context, client }), recentDecision(context)),
      );
      return printResult(format, view, renderLimits(view, Date.now()));
    }
    context.requests = requestsOf(state, await recordResets(swarm, action, context), settings);
    const kind = action === "reset" ? "reset" : "applied";
    store.events.add({ topic: "limits", kind, message: `the limits of ${only ?? "every service"}, by hand` });
    // Learned limits come back with the daemon's next decision, which `apply` does not wait for.
    const rows = (nodes: Map<string, NodeWord>): LimitRow[] =>
      rowsOf(context, nodes).filter(({ origin }) => action === "reset" || origin !== "learned");
    const limits = rows(await spreadLimits({ ...context, client }, (nodes) => !rows(nodes).some(isUnsettled)));
    const view = viewOf(context, limits);
    printResult(format, view, renderLimits(view, Date.now()));
    const undone = limits.filter((row) => isUnsettled(row) || row.state === "failed");
    if (undone.length === 0) return;
    const nodes = nameList([...new Set(undone.map(({ node }) => node ?? "?"))]);
    throw new UserError(
      `The ${action} is recorded, but not confirmed on ${nodes}. See the reasons, and the agents there.`,
    );
  });
};
