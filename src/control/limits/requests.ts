import { own } from "../../base/collections.js";
import { isOptedOut } from "../../cluster/labels.js";
import { entriesOf, type LearnedLimits, type LimitRequest, limitRequestOf, type Limits } from "../../cluster/limits.js";
import { digest } from "../../cluster/specs.js";
import type { LiveService } from "../../cluster/swarm.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import type { Roster } from "../../docker/roster.js";
import { MOST_ORDERED_SERVICES, type Orders, type ServiceOrders } from "../../protocol/limits.js";
import type { Resets } from "./resets.js";

/** What one service asks for, by label or config rule. */
export type ServiceRequest = LimitRequest & {
  service: LiveService;
  /** Changes when it asks for something else. */
  digest: string;
  /** Why nothing of it is enforced. */
  held?: string;
};

export type Requests = { requests: ServiceRequest[]; closedNodes: ReadonlySet<string>; revision: number };

export const WAS_RESET = "reset; `swarmopt limits apply` or a change of its limits ends that";

function withRules({ services, nodes }: Roster, settings: Settings): ReturnType<typeof withSettings> {
  const unmeasured = { outside: { cpu: 0, memory: 0 }, data: "estimated", failureRate: 0, price: 0 } as const;
  return withSettings(
    {
      version: 1,
      nodes: nodes.map((node) => ({ ...node, ...unmeasured })),
      services: services.map((service) => ({ ...service, inspected: false, holds: [] })),
      tasks: [],
      traffic: [],
    },
    settings,
  );
}

/** The spec's CPU limit needs no such care: it is a quota, which no weight or cpuset can lift. */
function withinSpec(limits: Limits, { limits: spec }: LiveService): Limits {
  return spec.memory > 0 && (limits.memory ?? 0) > spec.memory ? { ...limits, memory: spec.memory } : limits;
}

function requestOf(service: LiveService, resets: Resets): ServiceRequest | undefined {
  const asked = limitRequestOf(service);
  const { fixed, auto, slo, faults } = asked;
  if (entriesOf(fixed).length === 0 && !auto && slo === undefined && faults.length === 0) return undefined;
  const request: ServiceRequest = {
    ...asked,
    fixed: withinSpec(fixed, service),
    service,
    digest: digest([fixed, auto]),
  };
  if (own(resets.services, service.id) === request.digest) request.held = WAS_RESET;
  if (isOptedOut(service)) request.held = "the service is opted out by swarmopt.enable or optIn";
  return request;
}

export function requestsOf(roster: Roster, resets: Resets, settings: Settings): Requests {
  const ruled = withRules(roster, settings);
  const requests = roster.services.flatMap(
    (service, index) => requestOf({ ...service, labels: ruled.services[index]!.labels }, resets) ?? [],
  );
  return {
    requests: requests.sort((a, b) => (a.service.name < b.service.name ? -1 : 1)),
    closedNodes: new Set(ruled.nodes.filter(isOptedOut).map(({ id }) => id)),
    revision: resets.revision,
  };
}

export type Sender = Pick<Orders, "manager" | "traced" | "lapseAfter">;

/** `learned` is looked at only for services that are still labelled `auto`, so taking the label off acts at once. */
export function ordersFor(
  node: string,
  { requests, closedNodes, revision }: Requests,
  sender: Sender,
  learned: readonly LearnedLimits[] = [],
): Orders {
  const here = new Map(learned.filter((entry) => entry.node === node).map(({ service, limits }) => [service, limits]));
  const toOrders = ({ service: live, fixed, held, auto }: ServiceRequest): ServiceOrders[] => {
    const service = live.name;
    if (held !== undefined || closedNodes.has(node)) return [];
    if (auto) return [{ service, fixed, learned: withinSpec(here.get(service) ?? {}, live) }];
    return entriesOf(fixed).length > 0 ? [{ service, fixed }] : [];
  };
  return { ...sender, revision, services: requests.flatMap(toOrders).slice(0, MOST_ORDERED_SERVICES) };
}
