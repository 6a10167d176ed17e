import type { Agent } from "node:http";
import { Agent as SecureAgent } from "node:https";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type Docker from "dockerode";
import { z } from "zod";
import { messageOf, UserError } from "../base/errors.js";
import { formatDuration, SECOND } from "../base/units.js";
import { validate } from "../base/validate.js";
import { SwarmError } from "../cluster/swarm.js";
import { type Endpoint, findEndpoint } from "./endpoint.js";
import { ApiVersionError, explainFailure } from "./failures.js";
import { sshAgent } from "./ssh.js";

/** An object, such as `filters`, is sent as JSON. */
export type Query = Record<string, string | number | boolean | object>;

/** The Engine API, with a deadline on every call. Answers are unparsed; every failure is a one-line `UserError`. */
export interface DockerClient {
  readonly apiVersion: string;
  readonly engineVersion: string;
  get(path: string, query?: Query): Promise<unknown>;
  /** As `get`, but undefined for an object that does not exist. */
  find(path: string, query?: Query): Promise<unknown>;
  post(path: string, query: Query, body: object): Promise<unknown>;
  delete(path: string): Promise<unknown>;
  /** An answer that goes on, such as `/events`, until the signal aborts or the engine ends it. It has no deadline. */
  lines(path: string, query: Query, signal: AbortSignal): AsyncIterable<string>;
}

type Call = { method: string; path: string; query?: Query; body?: object };
type Connection = { docker: Docker; address: string; root: string; timeoutMs: number };

/** Longer than the 20 s after which a manager itself says that it has no leader. */
const DEADLINE = 25 * SECOND;
const versionSchema = z.object({ ApiVersion: z.string().regex(/^\d+\.\d+$/), Version: z.string() });

function encoded(query: Query): Record<string, string> {
  const textOf = (value: Query[string]): string => (typeof value === "object" ? JSON.stringify(value) : String(value));
  return Object.fromEntries(Object.entries(query).map(([key, value]) => [key, textOf(value)]));
}

async function* readLines(
  { docker, address, root }: Connection,
  prefix: string,
  { method, path, query = {} }: Call,
  abortSignal: AbortSignal,
): AsyncGenerator<string> {
  const options = { _query: encoded(query) };
  const request = { method, path: `${root}${prefix}${path}?`, options, statusCodes: { 200: true }, isStream: true };
  const input = await new Promise<Readable>((resolve, reject) =>
    docker.modem.dial({ ...request, abortSignal }, (error, answer) =>
      error ? reject(explainFailure(error, { address, method, path })) : resolve(answer as Readable),
    ),
  );
  const lines = createInterface({ input });
  // A connection that is cut ends the lines, as one that is closed does.
  lines.on("error", () => {});
  input.on("close", () => lines.close());
  try {
    yield* lines;
  } finally {
    input.destroy();
  }
}

function send({ docker, address, root, timeoutMs }: Connection, prefix: string, call: Call): Promise<unknown> {
  const { method, path, query = {}, body } = call;
  return new Promise((resolve, reject) => {
    const abort = new AbortController();
    // docker-modem never settles a response that is cut off, so the deadline cannot be left to it.
    const timer = setTimeout(() => {
      const late = `Docker at ${address} did not answer within ${formatDuration(timeoutMs)}.`;
      reject(new SwarmError("unavailable", `${late} Check the engine, and that most managers are online.`));
      abort.abort();
    }, timeoutMs);
    const request = {
      method,
      path: `${root}${prefix}${path}?`,
      options: { _query: encoded(query), _body: body },
      statusCodes: { 200: true, 201: true, 204: true },
      abortSignal: abort.signal,
    };
    docker.modem.dial(request, (error, answer) => {
      clearTimeout(timer);
      if (error) reject(explainFailure(error, { address, method, path }));
      else resolve(answer);
    });
  });
}

function modemOptions(endpoint: Endpoint): Docker.DockerOptions & { agent?: Agent } {
  if (endpoint.kind === "socket") return { socketPath: endpoint.path };
  if (endpoint.kind === "ssh") return { protocol: "http", host: "docker", port: 80, agent: sshAgent(endpoint) };
  const { host, port, tls } = endpoint;
  return {
    host,
    port,
    ...(tls ? { protocol: "https", agent: new SecureAgent({ ...tls, keepAlive: true }) } : { protocol: "http" }),
  };
}

async function open(timeoutMs: number): Promise<Connection> {
  const endpoint = findEndpoint();
  const { address } = endpoint;
  // Loading dockerode takes about 300 ms, which commands without Docker should not pay.
  const { default: Dockerode } = await import("dockerode");
  // docker-modem would read DOCKER_HOST again by rules of its own, and accept any ssh host key.
  const { DOCKER_HOST } = process.env;
  delete process.env.DOCKER_HOST;
  try {
    const root = endpoint.kind === "tcp" ? endpoint.pathPrefix : "";
    return { docker: new Dockerode(modemOptions(endpoint)), address, root, timeoutMs };
  } catch (error) {
    throw new UserError(
      `Cannot use Docker at ${address}: ${messageOf(error)}. Check DOCKER_HOST and DOCKER_CERT_PATH.`,
    );
  } finally {
    if (DOCKER_HOST !== undefined) process.env.DOCKER_HOST = DOCKER_HOST;
  }
}

async function versionOf(connection: Connection): Promise<z.infer<typeof versionSchema>> {
  return validate(
    versionSchema,
    await send(connection, "", { method: "GET", path: "/version" }),
    `The answer from ${connection.address}`,
    "Point DOCKER_HOST at a Docker engine.",
  );
}

/** Connects to any engine, a worker's too, at its own newest API version, which follows an upgrade of the engine. */
export async function connectDocker({ timeoutMs = DEADLINE } = {}): Promise<DockerClient> {
  const connection = await open(timeoutMs);
  let version = await versionOf(connection);
  const attempt = (request: Call): Promise<unknown> => send(connection, `/v${version.ApiVersion}`, request);
  async function call(request: Call): Promise<unknown> {
    // An upgraded engine takes an update at the old version too, and silently drops the spec's newer fields.
    if (request.method === "POST" && request.path.startsWith("/services/")) version = await versionOf(connection);
    try {
      return await attempt(request);
    } catch (error) {
      if (!(error instanceof ApiVersionError)) throw error;
      version = await versionOf(connection);
      return attempt(request);
    }
  }
  return {
    get apiVersion() {
      return version.ApiVersion;
    },
    get engineVersion() {
      return version.Version;
    },
    get: (path, query) => call({ method: "GET", path, query }),
    find: (path, query) =>
      call({ method: "GET", path, query }).catch((error: unknown) => {
        if (SwarmError.is(error, "missing")) return undefined;
        throw error;
      }),
    post: (path, query, body) => call({ method: "POST", path, query, body }),
    delete: (path) => call({ method: "DELETE", path }),
    lines: (path, query, signal) =>
      readLines(connection, `/v${version.ApiVersion}`, { method: "GET", path, query }, signal),
  };
}
