/** Applications as AlphaR sees them: bipartite graphs of API and function services. Names are Swarm's service names. */

/** The requests that ended in a window. Times are milliseconds, and 0 when `count` is. */
export type ResponseTimes = { count: number; mean: number; p95: number };

/** A service at which requests enter. */
export type ApiService = {
  service: string;
  requestsPerSecond: number;
  /** Absent without traces. */
  response?: ResponseTimes;
};

/** A service that works for API services, at whatever depth it is called. */
export type FunctionService = {
  service: string;
  callsPerSecond: number;
  /** How long a call to it takes, its own calls included. Absent without traces. */
  response?: ResponseTimes;
};

/** Requests that enter at `api` reach `function`, directly or through other services. */
export type ApplicationEdge = {
  api: string;
  function: string;
  callsPerSecond: number;
  /** Milliseconds a call takes. Absent without traces. */
  meanTime?: number;
};

/** One service calls another directly. */
export type ServiceCall = { from: string; to: string; callsPerSecond: number };

/** A service belongs to one application, and is in `apis` or in `functions`, never both. */
export type Application = {
  /** Its stack, or else its busiest API service. */
  name: string;
  /** What the graph was made from. */
  source: "traces" | "flows" | "stack";
  apis: ApiService[];
  functions: FunctionService[];
  edges: ApplicationEdge[];
  /** The call graph that `edges` flattens. */
  calls: ServiceCall[];
  /** Over the requests of all its API services. Absent without traces. */
  response?: ResponseTimes;
};

/** Milliseconds since the epoch: `from` is inside, and `to` is not. */
export type TimeRange = { from: number; to: number };

/** A name in the traces that stands for no one Swarm service. */
export type UnmappedName = {
  name: string;
  /** How often it was called, or took a request. */
  calls: number;
  /** The services that fit it equally well. Empty when none fits. */
  candidates: string[];
};

/** What the traces of a time range show. */
export type TracedApplications = TimeRange & { applications: Application[]; unmapped: UnmappedName[] };

export function servicesOf({ apis, functions }: Application): string[] {
  return [...apis, ...functions].map(({ service }) => service);
}
