import type { Readable } from "node:stream";
import { fastify, type FastifyError, type FastifyReply, type FastifyRequest } from "fastify";
import { messageOf } from "../base/errors.js";
import { plural } from "../base/text.js";
import { formatBytes, MINUTE, SECOND } from "../base/units.js";
import type { Batch } from "../traces/formats/batch.js";
import { encodePartialSuccess, encodeStatus } from "../traces/formats/wire.js";
import type { Receiver, ReceiverOptions } from "../traces/receiver.js";
import { Malformed, Oversized } from "../traces/span.js";
import { listen, secretMatcher } from "./listening.js";
import { RateLimit } from "./rate-limit.js";
import { BATCH_LIMITS, batchIn, isProtobuf, OTLP, type Protocol, Unsupported, ZIPKIN } from "./span-body.js";
import { isPrivateAddress, offeredToken } from "./span-senders.js";
import { Busy, Uploads } from "./span-uploads.js";

/** Rates are counted in each `window`, which is as long as exporters wait between batches. */
export const SPAN_SERVER_LIMITS = {
  window: 5 * SECOND,
  requests: 10_000,
  bytesInFlight: 64 * 1024 ** 2,
  connections: 4096,
};

const WORDING = { clients: "spans", setting: "spans.port", whenTaken: "Set spans.port to a free one" };

type Refusal = [status: number, message: string];

/** A batch has to be read to be counted, so after one that passed the rate, none is read for this long. */
const REST = SECOND;

function refusalFor(error: FastifyError): Refusal {
  if (error instanceof Malformed) return [400, `The batch is malformed: ${error.message}.`];
  if (error instanceof Oversized) return [413, `The batch is too large: ${error.message}. Send smaller batches.`];
  if (error instanceof Unsupported) return [415, `The batch cannot be read: ${error.message}.`];
  if (error instanceof Busy) return [429, error.message];
  const status = error.statusCode ?? 500;
  return status < 500 ? [status, "The request is malformed."] : [503, "The manager cannot take spans now."];
}

/** What a sender should hear of a batch that was taken. */
function remarkOn({ rejected, whyRejected, whyUntimed }: Batch): string | undefined {
  const remarks = [
    whyRejected && `Rejected ${plural(rejected, "malformed span")}: ${whyRejected}.`,
    whyUntimed && `Some spans were counted without their durations: ${whyUntimed}.`,
  ];
  return remarks.filter(Boolean).join(" ") || undefined;
}

/** Receives OTLP/HTTP and Zipkin v2 spans, at their standard paths on one port. */
export async function startSpanServer(options: ReceiverOptions): Promise<Receiver> {
  const { secrets, tls, maxPerSecond, canStore, onSpans, log } = options;
  const { window } = SPAN_SERVER_LIMITS;
  const isSender = secretMatcher(secrets.tokens);
  const requests = new RateLimit(SPAN_SERVER_LIMITS.requests, window);
  const spanRate = new RateLimit((maxPerSecond * window) / SECOND, window);
  const warnings = new RateLimit(1, 10 * MINUTE);
  const uploads = new Uploads({ each: BATCH_LIMITS.bytes, together: SPAN_SERVER_LIMITS.bytesInFlight });
  const tooFast = `More than ${maxPerSecond} spans a second. Sample fewer, or raise spans.maxPerSecond.`;
  let restsUntil = 0;

  const app = fastify({
    // Exporters in older runtimes have no TLS 1.3.
    https: tls ? { key: secrets.pem, cert: secrets.pem, minVersion: "TLSv1.2", handshakeTimeout: 10 * SECOND } : null,
    requestTimeout: 30 * SECOND,
    connectionTimeout: 90 * SECOND,
    forceCloseConnections: true,
  });
  app.server.maxConnections = SPAN_SERVER_LIMITS.connections;
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request: FastifyRequest, body: Readable) => uploads.read(body));

  const refuse = (request: FastifyRequest, reply: FastifyReply, [status, message]: Refusal): FastifyReply => {
    // Exporters seldom show a refusal, so the log does. The URL may hold the token, and stays out of it.
    if (warnings.allows(`${status} ${request.ip}`)) log.warn({ from: request.ip, reason: message }, "Refused spans");
    if (status === 429 || status === 503) reply.header("retry-after", window / SECOND);
    // Closing while the body still comes would reset the connection, and the sender would never read the reason.
    reply.code(status).removeHeader("connection");
    if (isProtobuf(request.headers)) return reply.type("application/x-protobuf").send(encodeStatus(message));
    return reply.send({ message });
  };

  const objectionTo = (request: FastifyRequest): Refusal | undefined => {
    if (!tls && !isPrivateAddress(request.ip ?? ""))
      return [403, "Plain HTTP is taken only from private addresses. Set spans.tls, and send over HTTPS."];
    if (!isSender(offeredToken(request.headers.authorization, request.url)))
      return [401, "The span token is missing or wrong. Send spans.token as Authorization: Bearer TOKEN."];
    if (request.is404)
      return [404, "POST spans to /v1/traces (OTLP) or /api/v2/spans (Zipkin). Nothing else is taken."];
    if (Number(request.headers["content-length"]) > BATCH_LIMITS.bytes)
      return [413, `The batch is over ${formatBytes(BATCH_LIMITS.bytes)}. Send smaller batches.`];
    if (!canStore()) return [503, "The manager cannot store spans now: see `swarmopt doctor` there. Try again."];
    if (performance.now() < restsUntil) return [429, tooFast];
    if (!requests.allows("all")) return [429, "Too many batches. Put more spans in each, and try again."];
    return undefined;
  };

  // This hook runs before the body is read.
  app.addHook("onRequest", (request, reply, proceed) => {
    const refusal = objectionTo(request);
    if (refusal) refuse(request, reply, refusal);
    else proceed();
  });

  const take = (protocol: Protocol, { headers, body, ip }: FastifyRequest): { rejected: number; remark?: string } => {
    // Batches that were on their way together have all passed the hook.
    if (performance.now() < restsUntil) throw new Busy(tooFast);
    const batch = batchIn(protocol, headers, (body as Buffer | undefined) ?? Buffer.alloc(0));
    if (!spanRate.allows("all", batch.size)) {
      restsUntil = performance.now() + REST;
      throw new Busy(tooFast);
    }
    onSpans(batch.spans);
    const remark = remarkOn(batch);
    if (remark && warnings.allows(`remark ${ip}`)) log.warn({ from: ip, reason: remark }, "Took spans in part");
    return { rejected: batch.rejected, remark };
  };
  app.post("/v1/traces", (request, reply) => {
    const { rejected, remark } = take(OTLP, request);
    if (isProtobuf(request.headers))
      return reply
        .type("application/x-protobuf")
        .send(remark ? encodePartialSuccess(rejected, remark) : Buffer.alloc(0));
    // Protobuf's JSON writes a 64-bit number as text.
    return reply.send(remark ? { partialSuccess: { rejectedSpans: String(rejected), errorMessage: remark } } : {});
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
