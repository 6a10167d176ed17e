import { UserError } from "../../base/errors.js";
import { nameList, suggestion } from "../../base/text.js";
import type { Swarm, SwarmState } from "../../cluster/swarm.js";
import type { Settings } from "../../config/settings.js";
import { type Evidence, type LimitRow, limitRows, type NodeWord } from "../../control/limits/overview.js";
import { holdRows, targetRows } from "../../control/limits/protection.js";
import { recentDecision } from "../../control/limits/recent-decision.js";
import { changeResets, readResets, type Resets } from "../../control/limits/resets.js";
import { NOTHING_ASKED, type Requests, requestsOf } from "../../control/limits/requests.js";
import { connectDocker } from "../../docker/client.js";
import { connectSwarm } from "../../docker/swarm.js";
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

function viewOf(context: Context, nodes: Map<string, NodeWord>): LimitsView {
  const { state, requests, settings, only } = context;
  const staleAfter = Math.max(settings.load.staleAfter, 3 * settings.agent.interval);
  const evidence: Evidence = { state, requests, nodes, decision: recentDecision(context), staleAfter, now: Date.now() };
  const isShown = (name: string): boolean => only === undefined || name === only;
  const targets = targetRows(evidence).filter(({ service }) => isShown(service));
  return {
    limits: limitRows(evidence).filter(({ service }) => isShown(service)),
    targets,
    holds: holdRows(evidence).filter(({ service, victim }) => isShown(service) || isShown(victim)),
    faults: requests.requests.flatMap(({ service: { name: service }, faults }) =>
      isShown(service) ? faults.map((fault) => ({ service, fault })) : [],
    ),
    notes: [
      ...(targets.length > 0 ? (evidence.decision?.notes ?? []) : []),
      ...requests.requests.flatMap(({ service: { name }, digest, held }) =>
        digest === NOTHING_ASKED && held && isShown(name) ? `${name} is not held back for others: ${held}.` : [],
      ),
    ],
    events: context.store.events.latest(EVENTS_SHOWN, "limits"),
  };
}

function recordResets(swarm: Swarm, action: Action, { state, requests: { requests }, only }: Context): Promise<Resets> {
  return changeResets(swarm, (before) => {
    const kept = requests.filter(({ service, digest }) =>
      only === undefined || service.name === only ? action === "reset" : before[service.id] === digest,
    );
    const named = action === "reset" ? state.services.filter(({ name }) => name === only) : [];
    return Object.fromEntries([
      ...named.map(({ id }) => [id, NOTHING_ASKED] as const),
      ...kept.map(({ service, digest }) => [service.id, digest] as const),
    ]);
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
      const view = viewOf(context, await lookAtLimits({ ...context, client }));
      return printResult(format, view, renderLimits(view, Date.now()));
    }
    context.requests = requestsOf(state, await recordResets(swarm, action, context), settings);
    const kind = action === "reset" ? "reset" : "applied";
    store.events.add({ topic: "limits", kind, message: `the limits of ${only ?? "every service"}, by hand` });
    // Targets come back with the daemon's next look at the labels, which `apply` does not wait for.
    const awaited = ({ limits, holds }: LimitsView): { node?: string }[] => [
      ...limits.filter(isUnsettled),
      ...(action === "reset" ? holds : []),
    ];
    const isSettled = (nodes: Map<string, NodeWord>): boolean => awaited(viewOf(context, nodes)).length === 0;
    const view = viewOf(context, await spreadLimits({ ...context, client }, isSettled));
    printResult(format, view, renderLimits(view, Date.now()));
    const undone = [...awaited(view), ...view.limits.filter((row) => row.state === "failed")];
    if (undone.length === 0) return;
    const nodes = nameList([...new Set(undone.map(({ node }) => node ?? "?"))]);
    throw new UserError(`The ${action} is recorded, but has not taken effect on ${nodes}. The table above says why.`);
  });
};
