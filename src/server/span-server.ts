import { fastify, type FastifyError, type FastifyReply, type FastifyRequest } from "fastify";
import { messageOf } from "../base/errors.js";
import { formatBytes, MINUTE, SECOND } from "../base/units.js";
import { encodeStatus } from "../traces/formats/wire.js";
import type { Receiver, ReceiverOptions } from "../traces/receiver.js";
import { Malformed, Oversized } from "../traces/span.js";
import { listen, secretMatcher } from "./listening.js";
import { RateLimit } from "./rate-limit.js";
import { BATCH_LIMITS, isProtobuf, OTLP, type Protocol, spansIn, Unsupported, ZIPKIN } from "./span-body.js";
import { isPrivateAddress, offeredToken } from "./span-senders.js";

/** Rates are counted in each `window`, which is as long as exporters wait between batches. */
export const SPAN_SERVER_LIMITS = {
  window: 5 * SECOND,
  requests: 10_000,
  bytesInFlight: 64 * 1024 ** 2,
  connections: 4096,
};

const WORDING = { clients: "spans", setting: "spans.port", whenTaken: "Set spans.port to a free one" };

type Refusal = [status: number, message: string];

const TOO_MANY_BYTES: Refusal = [413, `The batch is over ${formatBytes(BATCH_LIMITS.bytes)}. Send smaller batches.`];

function refusalFor(error: FastifyError): Refusal {
  if (error instanceof Malformed) return [400, `The batch is malformed: ${error.message}.`];
  if (error instanceof Oversized) return [413, `The batch is too large: ${error.message}. Send smaller batches.`];
  if (error instanceof Unsupported) return [415, `The batch cannot be read: ${error.message}.`];
  const status = error.statusCode ?? 500;
  if (status === 413) return TOO_MANY_BYTES;
  return status < 500 ? [status, "The request is malformed."] : [503, "The manager cannot take spans now."];
}

/** Bounds the memory of bodies that are still arriving, by what each has announced or sent so far. */
class BytesInFlight {
  private readonly started = new Map<FastifyRequest["raw"], number>();

  admits({ raw }: FastifyRequest, reply: FastifyReply): boolean {
    let total = 0;
    for (const [other, before] of this.started)
      total += Math.max(Number(other.headers["content-length"] ?? 0), other.socket.bytesRead - before);
    if (total > SPAN_SERVER_LIMITS.bytesInFlight) return false;
    this.started.set(raw, raw.socket.bytesRead);
    reply.raw.once("close", () => this.started.delete(raw));
    return true;
  }
}

/** Receives OTLP/HTTP and Zipkin v2 spans, at their standard paths on one port. */
export async function startSpanServer(options: ReceiverOptions): Promise<Receiver> {
  const { secrets, tls, maxPerSecond, canStore, onSpans, log } = options;
  const { window } = SPAN_SERVER_LIMITS;
  const isSender = secretMatcher(secrets.tokens);
  const requests = new RateLimit(SPAN_SERVER_LIMITS.requests, window);
  const spanRate = new RateLimit((maxPerSecond * window) / SECOND, window);
  const warnings = new RateLimit(1, 10 * MINUTE);
  const inFlight = new BytesInFlight();

  const app = fastify({
    // Exporters in older runtimes have no TLS 1.3.
    https: tls ? { key: secrets.pem, cert: secrets.pem, minVersion: "TLSv1.2", handshakeTimeout: 10 * SECOND } : null,
    bodyLimit: BATCH_LIMITS.bytes,
    requestTimeout: 30 * SECOND,
    connectionTimeout: 90 * SECOND,
    forceCloseConnections: true,
  });
  app.server.maxConnections = SPAN_SERVER_LIMITS.connections;
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));

  const refuse = (request: FastifyRequest, reply: FastifyReply, [status, message]: Refusal): FastifyReply => {
    // Exporters seldom show a refusal, so the log does. The URL may hold the token, and stays out of it.
    if (warnings.allows(`${status} ${request.ip}`)) log.warn({ from: request.ip, reason: message }, "Refused spans");
    if (status === 429 || status === 503) reply.header("retry-after", window / SECOND);
    // Closing while the body still comes would reset the connection, and the sender would never read the reason.
    reply.code(status).removeHeader("connection");
    if (isProtobuf(request.headers)) return reply.type("application/x-protobuf").send(encodeStatus(message));
    return reply.send({ message });
  };

  const objectionTo = (request: FastifyRequest, reply: FastifyReply): Refusal | undefined => {
    if (!tls && !isPrivateAddress(request.ip ?? ""))
      return [403, "Plain HTTP is taken only from private addresses. Set spans.tls, and send over HTTPS."];
    if (!isSender(offeredToken(request.headers.authorization, request.url)))
      return [401, "The span token is missing or wrong. Send spans.token as Authorization: Bearer TOKEN."];
    if (request.is404)
      return [404, "POST spans to /v1/traces (OTLP) or /api/v2/spans (Zipkin). Nothing else is taken."];
    if (Number(request.headers["content-length"]) > BATCH_LIMITS.bytes) return TOO_MANY_BYTES;
    if (!canStore()) return [503, "The manager cannot store spans now: see `swarmopt doctor` there. Try again."];
    if (!spanRate.allows("all", 0))
      return [429, `More than ${maxPerSecond} spans a second. Sample fewer, or raise spans.maxPerSecond.`];
    if (!requests.allows("all") || !inFlight.admits(request, reply))
      return [429, "Too many batches at once. Batch spans, and try again."];
    return undefined;
  };

  // This hook runs before the body is read.
  app.addHook("onRequest", (request, reply, proceed) => {
    const refusal = objectionTo(request, reply);
    if (refusal) refuse(request, reply, refusal);
    else proceed();
  });

  const take = (protocol: Protocol, { headers, body }: FastifyRequest): void => {
    const spans = spansIn(protocol, headers, (body as Buffer | undefined) ?? Buffer.alloc(0));
    // A batch that was read is kept. It is the next that waits.
    spanRate.allows("all", spans.length);
    onSpans(spans);
  };
  app.post("/v1/traces", (request, reply) => {
    take(OTLP, request);
    return isProtobuf(request.headers) ? reply.type("application/x-protobuf").send(Buffer.alloc(0)) : reply.send({});
  });
  app.post("/api/v2/spans", (request, reply) => {
    take(ZIPKIN, request);
    return reply.code(202).send();
  });
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const refusal = refusalFor(error);
    if (refusal[0] >= 500 && warnings.allows("fault")) log.error({ error: messageOf(error) }, "Cannot take spans");
    return refuse(request, reply, refusal);
  });

  return { port: await listen(app, options, WORDING), close: () => app.close() };
}
