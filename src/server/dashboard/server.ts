import { readFileSync } from "node:fs";
import fastify, { type FastifyInstance } from "fastify";
import { messageOf, UserError } from "../../base/errors.js";
import { packageFile } from "../../base/files.js";
import type { Log } from "../../base/log.js";
import { safeJson } from "../../base/text.js";
import { DAY, MINUTE, parseDuration, SECOND } from "../../base/units.js";
import { eventsOf, readTimeline } from "../../control/timeline.js";
import { listen, secretMatcher } from "../listening.js";
import { isLocal, offeredToken } from "./access.js";
import { renderMetrics } from "./metrics.js";
import { limitsOf, loadOf, overviewOf, type Source } from "./views.js";

export type Dashboard = { url: string; close: () => Promise<void> };

const FILES = {
  "/": ["index.html", "text/html"],
  "/app.js": ["app.js", "text/javascript"],
  "/app.css": ["app.css", "text/css"],
};
const HEADERS = {
  "content-security-policy":
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};
const RANGES = ["15m", "1h", "6h", "1d", "7d"];
const MOST_EVENTS = 1000;

/** However many people look, an answer is worked out once in two seconds, and takes a tenth of the daemon's time at most. */
function cached<T>(work: () => T | Promise<T>): () => Promise<T> {
  let answer: Promise<T>;
  let expires = 0;
  return () => {
    if (performance.now() < expires) return answer;
    const started = performance.now();
    expires = Infinity;
    answer = Promise.resolve()
      .then(work)
      .finally(() => {
        expires = performance.now() + Math.min(MINUTE, Math.max(2 * SECOND, 10 * (performance.now() - started)));
      });
    return answer;
  };
}

function guard(app: FastifyInstance, tokens: readonly string[]): void {
  const accepts = secretMatcher(tokens);
  app.addHook("onRequest", async (request, reply) => {
    reply.headers(HEADERS);
    if (request.routeOptions.url === "/healthz") return undefined;
    // A proxy on this machine can look exactly like a local browser, so being local counts only where no token is set.
    const { headers, socket } = request;
    if (tokens.length > 0 ? accepts(offeredToken(headers)) : isLocal(socket.remoteAddress, headers)) return undefined;
    const error = "Send the token in dashboard.token, as a bearer token or as the password. `swarmopt init` makes it.";
    return reply.code(401).header("www-authenticate", 'Basic realm="swarmopt"').send({ error });
  });
}

function route(app: FastifyInstance, source: Source): void {
  const { store, settings, health } = source;
  const observation = cached(() => source.observer.observe(settings));
  const limits = cached(async () => limitsOf(source, await observation()));
  const hostnames = (): Promise<Map<string, string>> =>
    observation().then(
      ({ snapshot }) => new Map(snapshot.nodes.map((node) => [node.id, node.hostname])),
      () => new Map(),
    );
  const loads = new Map(
    RANGES.map((range) => [range, cached(async () => loadOf(source, await hostnames(), parseDuration(range)!))]),
  );
  const seen = async (): Promise<Parameters<typeof renderMetrics>[1]> => ({
    observation: await observation(),
    limits: await limits(),
  });

  for (const [path, [file, type]] of Object.entries(FILES)) {
    const content = readFileSync(packageFile(`dist/dashboard/${file}`));
    app.get(path, (_, reply) => reply.type(`${type}; charset=utf-8`).send(content));
  }
  app.get(
    "/api/overview",
    cached(async () => overviewOf(source, await observation())),
  );
  app.get("/api/limits", limits);
  app.get(
    "/api/history",
    cached(() => eventsOf(readTimeline(store, { from: Date.now() - 7 * DAY })).slice(-MOST_EVENTS)),
  );
  app.get<{ Querystring: { range?: string } }>("/api/load", ({ query: { range = "1h" } }, reply) => {
    return loads.get(range)?.() ?? reply.code(400).send({ error: `The range must be one of ${RANGES.join(", ")}.` });
  });
  app.get("/metrics", async (_, reply) => {
    const text = await renderMetrics(source, await seen().catch(() => undefined));
    return reply.type("text/plain; version=0.0.4; charset=utf-8").send(text);
  });
  // It asks for no token, so it names what fails and not why.
  app.get("/healthz", (_, reply) => {
    const failing = health.faults().map(({ part }) => part);
    return reply.code(failing.length === 0 ? 200 : 503).send({
      status: failing.length === 0 ? "ok" : "failing",
      swarm: failing.includes("swarm") ? "unreachable" : "ok",
      failing,
    });
  });
}

/** Serves the read-only page, /metrics and /healthz. */
export async function startDashboard(source: Source, tokens: readonly string[], log: Log): Promise<Dashboard> {
  const { listen: host, port } = source.settings.dashboard;
  const app = fastify({ forceCloseConnections: true, bodyLimit: 1024, requestTimeout: 30 * SECOND });
  app.setReplySerializer((payload) => safeJson(payload));
  guard(app, tokens);
  route(app, source);
  app.setErrorHandler((error, _, reply) => {
    if (error instanceof UserError) return reply.code(503).send({ error: error.message });
    log.error({ reason: messageOf(error) }, "the dashboard failed to answer");
    return reply.code(500).send({ error: "The daemon failed to answer. See its log." });
  });
  const wording = {
    clients: "the dashboard",
    setting: "dashboard.port",
    whenTaken: "Set dashboard.port to a free one",
  };
  const opened = await listen(app, { host, port }, wording);
  const shown = host === "0.0.0.0" || host === "::" ? "localhost" : host.includes(":") ? `[${host}]` : host;
  return { url: `http://${shown}:${opened}/`, close: () => app.close() };
}
