import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { fastify, type FastifyError, type FastifyReply } from "fastify";
import { messageOf } from "../base/errors.js";
import type { Log } from "../base/log.js";
import { formatBytes, SECOND } from "../base/units.js";
import { issueText } from "../base/validate.js";
import type { ServerSecrets } from "../config/secrets.js";
import { type Reply, type Report, REPORT_LIMITS, REPORT_PATH } from "../protocol/report.js";
import type { Token } from "../protocol/token.js";
import { listen, secretMatcher } from "./listening.js";
import { RateLimit } from "./rate-limit.js";
import { isTooIntricate, parseReport, SHAPE_LIMITS } from "./report-guard.js";

export type AgentServerOptions = {
  secrets: ServerSecrets;
  host: string;
  port: number;
  /** If it throws, the agent keeps its samples and sends them again. */
  onReport: (report: Report) => Reply;
  log: Log;
};

export type AgentServer = {
  /** The port in use, which matters when 0 was asked for. */
  port: number;
  /** Takes new secrets without closing the port. */
  rotate(secrets: ServerSecrets): void;
  close(): Promise<void>;
};

/** Rates are counted in each `window`. Reports count by node, since many agents may come through one address. */
export const SERVER_LIMITS = {
  window: 10 * SECOND,
  reportsPerNode: 100,
  refusalsPerAddress: 20,
  connections: 8192,
  /** For all reports that are on their way in. */
  bytesAtOnce: 4 * REPORT_LIMITS.bytes,
};
const RETRY_SECONDS = 10;
const WARNING_INTERVAL = 600 * SECOND;

const WORDING = {
  clients: "agents",
  setting: "agent.port",
  whenTaken: "Stop the other swarmopt daemon, or set agent.port on every node",
};

const BODY_FAULTS: Record<number, string> = {
  413: `The report is over the limit of ${formatBytes(REPORT_LIMITS.bytes)}.`,
  415: "Send the report as application/json.",
};

const TOO_INTRICATE = `The report is over the limit of ${SHAPE_LIMITS.values} values, or of ${SHAPE_LIMITS.containers} objects and lists.`;

const authorizer = (tokens: Token[]): ((header: string) => boolean) =>
  secretMatcher(tokens.map((token) => `Bearer ${token.secret}`));

/** The rate is checked before the schema, so a name may still be of any length. */
const digestOf = (name: string): string => createHash("sha256").update(name).digest("base64");

function refuse(reply: FastifyReply, status: number, error: string): FastifyReply {
  if (status === 429 || status === 503) reply.header("retry-after", RETRY_SECONDS);
  return reply.code(status).header("connection", "close").send({ error });
}

/** Listens for agents' reports over HTTPS. */
export async function startAgentServer(options: AgentServerOptions): Promise<AgentServer> {
  const { secrets, host, port, onReport, log } = options;
  const reports = new RateLimit(SERVER_LIMITS.reportsPerNode, SERVER_LIMITS.window);
  const refusals = new RateLimit(SERVER_LIMITS.refusalsPerAddress, SERVER_LIMITS.window);
  const warnings = new RateLimit(1, WARNING_INTERVAL);
  let isAgent = authorizer(secrets.agentTokens);

  const tls = (pem: string) => ({ key: pem, cert: pem, minVersion: "TLSv1.3" }) as const;
  const app = fastify({
    https: { ...tls(secrets.pem), handshakeTimeout: 10 * SECOND },
    bodyLimit: REPORT_LIMITS.bytes,
    requestTimeout: 30 * SECOND,
    connectionTimeout: 90 * SECOND,
    forceCloseConnections: true,
  });
  app.server.maxConnections = SERVER_LIMITS.connections;
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("application/json", { parseAs: "buffer" }, (_request, body, done) => done(null, body));

  // This hook runs before the body is read. A valid token is never locked out by a neighbour's bad one.
  app.addHook("onRequest", (request, reply, proceed) => {
    if (isAgent(request.headers.authorization ?? "")) return proceed();
    if (warnings.allows(`token ${request.ip}`)) log.warn({ from: request.ip }, "Refused a wrong agent token");
    if (refusals.allows(request.ip)) refuse(reply, 401, "The agent token is wrong.");
    else refuse(reply, 429, "Too many requests with a wrong agent token.");
  });

  let bytesOnTheirWay = 0;
  app.addHook("onRequest", (request, reply, proceed) => {
    // A body of unknown length counts as the largest.
    const bytes = Number(request.headers["content-length"] ?? REPORT_LIMITS.bytes);
    if (bytes > REPORT_LIMITS.bytes) return void refuse(reply, 413, BODY_FAULTS[413]!);
    if (bytesOnTheirWay + bytes > SERVER_LIMITS.bytesAtOnce)
      return void refuse(reply, 503, "The manager is taking too many reports at once.");
    bytesOnTheirWay += bytes;
    reply.raw.once("close", () => (bytesOnTheirWay -= bytes));
    proceed();
  });

  app.post<{ Body: Buffer | undefined }>(REPORT_PATH, (request, reply) => {
    const { body: json = Buffer.alloc(0) } = request;
    if (isTooIntricate(json)) return refuse(reply, 413, TOO_INTRICATE);
    let body: { nodeId?: unknown } | null;
    try {
      body = JSON.parse(json.toString()) as typeof body;
    } catch {
      return refuse(reply, 400, "The report is not valid JSON.");
    }
    if (typeof body?.nodeId === "string" && !reports.allows(digestOf(body.nodeId)))
      return refuse(reply, 429, "This node reports too often.");
    const parsed = parseReport(body);
    if ("issue" in parsed) {
      const fault = issueText(parsed.issue);
      // `doctor` tries the token with an empty report.
      const isTrial = isDeepStrictEqual(body, {});
      if (!isTrial && warnings.allows(`report ${request.ip}`))
        log.warn({ from: request.ip, fault }, "Refused a malformed report");
      return refuse(reply, 400, `The report is malformed: ${fault}.`);
    }
    return reply.send(onReport(parsed.report));
  });

  app.setErrorHandler((error: FastifyError, _request, reply) => {
    const status = error.statusCode ?? 500;
    if (status < 500) return refuse(reply, status, BODY_FAULTS[status] ?? "The request is malformed.");
    if (warnings.allows("store")) log.error({ error: messageOf(error) }, "Cannot take agents' reports");
    return refuse(reply, 503, "The manager cannot take reports now; see its log.");
  });

  return {
    port: await listen(app, { host, port }, WORDING),
    rotate(next) {
      app.server.setSecureContext(tls(next.pem));
      isAgent = authorizer(next.agentTokens);
    },
    close: () => app.close(),
  };
}
