import { readFileSync } from "node:fs";
import fastify, { type FastifyInstance } from "fastify";
import { messageOf, UserError } from "../../base/errors.js";
import { packageFile } from "../../base/files.js";
import type { Log } from "../../base/log.js";
import { safeJson } from "../../base/text.js";
import { SECOND } from "../../base/units.js";
import { listen, secretMatcher } from "../listening.js";
import { isLocal, offeredToken } from "./access.js";
import { Answers } from "./answers.js";
import { renderMetrics } from "./metrics.js";
import { Refusal, routeApi } from "./routes.js";
import type { Source } from "./source.js";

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

function route(app: FastifyInstance, answers: Answers): void {
  const { source } = answers;
  const { health } = source;
  const seen = async (): Promise<Parameters<typeof renderMetrics>[1]> => {
    const observation = await answers.observation();
    return { observation, limits: await answers.limits(observation) };
  };

  for (const [path, [file, type]] of Object.entries(FILES)) {
    const content = readFileSync(packageFile(`dist/dashboard/${file}`));
    app.get(path, (_, reply) => reply.type(`${type}; charset=utf-8`).send(content));
  }
  routeApi(app, answers);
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
  const answers = new Answers(source);
  app.addHook("onClose", async () => answers.close());
  route(app, answers);
  app.setErrorHandler((error, _, reply) => {
    if (error instanceof Refusal) return reply.code(error.status).send({ error: error.message });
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
