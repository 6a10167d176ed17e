import { percent } from "../../base/text.js";
import { formatDuration, MINUTE } from "../../base/units.js";
import { formatLimit, LIMIT_KEYS } from "../../cluster/limits.js";
import { replicaName } from "../../cluster/plan-words.js";
import { limitRows } from "../../control/limits/overview.js";
import { holdRows, targetRows } from "../../control/limits/protection.js";
import { recentDecision } from "../../control/limits/recent-decision.js";
import { requestsOf } from "../../control/limits/requests.js";
import { readResets } from "../../control/limits/resets.js";
import type { Observation } from "../../control/observing/observer.js";
import { readApplications } from "../../control/traces/applications.js";
import type { LimitsView, ResponseView } from "../../dashboard/api.js";
import type { Source } from "./source.js";

const RESPONSE_WINDOW = 5 * MINUTE;

const overshoot = ({ goal, mean }: ResponseView): number => (goal?.isMissed ? mean / goal.time : 0);

function goalOf(time: number | undefined, mean: number): ResponseView["goal"] {
  if (time === undefined) return undefined;
  return { time, isMissed: mean > time, verdict: `${mean > time ? "misses" : "meets"} its goal of ${time} ms` };
}

export async function limitsOf({ swarm, store, settings }: Source, { state, now }: Observation): Promise<LimitsView> {
  const requests = requestsOf(state, await readResets(swarm), settings);
  const decision = recentDecision({ store, settings }, now);
  const evidence = { state, requests, nodes: store.nodeFacts(), decision, staleAfter: settings.load.staleAfter, now };
  const traced = readApplications(
    { store, settings, services: state.services },
    { from: now - RESPONSE_WINDOW, to: now },
  );
  const goals = new Map(requests.requests.map(({ service, slo }) => [service.name, slo]));
  const responses = traced.applications.flatMap(({ name: application, apis }) =>
    apis.flatMap(({ service, requestsPerSecond: perSecond, response }) => {
      if (!response?.count) return [];
      const { mean, p95 } = response;
      return { application, service, perSecond, mean, p95, goal: goalOf(goals.get(service), mean) };
    }),
  );
  return {
    limits: limitRows(evidence).map(
      ({ service, slot, node = "", limit, origin, wanted, actual, state: standing, reason }) => ({
        service,
        replica: replicaName({ service, slot }),
        node,
        limit: LIMIT_KEYS[limit],
        origin,
        wanted: formatLimit(limit, wanted),
        actual: actual === undefined ? "" : formatLimit(limit, actual) || "all",
        state: standing,
        reason,
      }),
    ),
    protections: targetRows(evidence).map(({ target, source = "", ...row }) => ({
      ...row,
      source,
      target: target === undefined ? "" : percent(target),
    })),
    holds: holdRows(evidence).map(({ service, slot, node, victim, age, how }) => ({
      service,
      replica: replicaName({ service, slot }),
      node,
      victim,
      since: formatDuration(age),
      how,
    })),
    notes: decision?.notes ?? [],
    basis: `the last ${formatDuration(RESPONSE_WINDOW)}`,
    responses: responses.sort((a, b) => overshoot(b) - overshoot(a) || b.p95 - a.p95),
    unmapped: traced.unmapped.map(({ name }) => name),
  };
}
