import type { Targets } from "../../allocation/types.js";
import { own } from "../../base/collections.js";
import { isOptedOut } from "../../cluster/labels.js";
import { entriesOf, type LimitRequest, limitRequestOf, type Limits } from "../../cluster/limits.js";
import { digest } from "../../cluster/specs.js";
import type { LiveService } from "../../cluster/swarm.js";
import { withSettings } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import type { Roster } from "../../docker/roster.js";
import { JOB_LABEL } from "../../protocol/job.js";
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

export type Requests = {
  requests: ServiceRequest[];
  /** What the fast loop must know of any service before it holds one back. */
  neighbours: NonNullable<Orders["neighbours"]>;
  closedNodes: ReadonlySet<string>;
  revision: number;
};

/** Of a service that asks for nothing. A reset of it keeps it from being held back for another. */
export const NOTHING_ASKED = digest([{}, false]);

export const isProtected = ({ auto, held }: ServiceRequest): boolean => auto && held === undefined;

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
  const asksNothing = entriesOf(fixed).length === 0 && !auto && slo === undefined && faults.length === 0;
  if (asksNothing && own(resets.services, service.id) !== NOTHING_ASKED) return undefined;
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

function neighbourOf(service: LiveService, request: ServiceRequest | undefined): Requests["neighbours"] {
  if (request?.held !== undefined || isOptedOut(service) || Object.hasOwn(service.labels, JOB_LABEL))
    return [{ service: service.name, exempt: true }];
  return service.reservations.cpu > 0 ? [{ service: service.name, reserved: service.reservations.cpu }] : [];
}

export function requestsOf(roster: Roster, resets: Resets, settings: Settings): Requests {
  const ruled = withRules(roster, settings);
  const services = roster.services.map((service, index) => ({ ...service, labels: ruled.services[index]!.labels }));
  const asked = services.map((service) => requestOf(service, resets));
  const requests = asked.filter((request) => request !== undefined);
  return {
    requests: requests.sort((a, b) => (a.service.name < b.service.name ? -1 : 1)),
    neighbours: services.flatMap((service, index) => neighbourOf(service, asked[index])),
    closedNodes: new Set(ruled.nodes.filter(isOptedOut).map(({ id }) => id)),
    revision: resets.revision,
  };
}

export type Sender = Pick<Orders, "manager" | "traced" | "lapseAfter">;

export function ordersFor(
  node: string,
  { requests, neighbours, closedNodes, revision }: Requests,
  sender: Sender,
  targets: Targets = new Map(),
): Orders {
  if (closedNodes.has(node)) return { ...sender, revision, services: [] };
  const orders = new Map<string, ServiceOrders>();
  for (const [service, target] of targets) orders.set(service, { service, fixed: {}, target });
  for (const {
    service: { name: service },
    fixed,
    held,
  } of requests)
    if (held !== undefined) orders.delete(service);
    else if (entriesOf(fixed).length > 0) orders.set(service, { ...orders.get(service), service, fixed });
  const services = [...orders.values()].slice(0, MOST_ORDERED_SERVICES);
  return {
    ...sender,
    revision,
    services,
    ...(targets.size > 0 && { neighbours: neighbours.slice(0, MOST_ORDERED_SERVICES) }),
  };
}
