import { gunzipSync } from "node:zlib";
import { codeOf, UserError } from "../base/errors.js";
import { formatBytes } from "../base/units.js";
import { Batch } from "../traces/formats/batch.js";
import { parseBody } from "../traces/formats/json-text.js";
import { readOtlpJson, readOtlpProtobuf } from "../traces/formats/otlp.js";
import { readZipkinJson, readZipkinProtobuf } from "../traces/formats/zipkin.js";
import { Malformed, Oversized } from "../traces/span.js";

/** `bytes` holds both as sent and unpacked. */
export const BATCH_LIMITS = { bytes: 16 * 1024 ** 2, spans: 50_000, jsonValues: 2_000_000 };

export type Protocol = {
  json: (body: unknown, batch: Batch) => void;
  protobuf: (bytes: Buffer, batch: Batch) => void;
  /** It can tell the sender that only some spans were taken. */
  partialSuccess: boolean;
};
export const OTLP: Protocol = { json: readOtlpJson, protobuf: readOtlpProtobuf, partialSuccess: true };
export const ZIPKIN: Protocol = { json: readZipkinJson, protobuf: readZipkinProtobuf, partialSuccess: false };

export class Unsupported extends UserError {}

type Headers = { "content-type"?: string; "content-encoding"?: string };

export function isProtobuf(headers: Headers): boolean {
  return /^application\/(x-)?protobuf\s*(;|$)/i.test(headers["content-type"] ?? "");
}

function unpacked(bytes: Buffer, encoding = "identity"): Buffer {
  if (/^(identity|none|)$/i.test(encoding)) return bytes;
  if (!/^(x-)?gzip$/i.test(encoding)) throw new Unsupported("only gzip compression is read");
  try {
    return gunzipSync(bytes, { maxOutputLength: BATCH_LIMITS.bytes });
  } catch (error) {
    if (codeOf(error) !== "ERR_BUFFER_TOO_LARGE") throw new Malformed("it is not valid gzip");
    throw new Oversized(`it unpacks to more than ${formatBytes(BATCH_LIMITS.bytes)}`);
  }
}

export function batchIn(protocol: Protocol, headers: Headers, body: Buffer): Batch {
  // Zipkin takes a body without a type for JSON.
  if (!isProtobuf(headers) && !/^application\/json\s*(;|$)/i.test(headers["content-type"] ?? "application/json"))
    throw new Unsupported("its type is neither application/json nor application/x-protobuf");
  const bytes = unpacked(body, headers["content-encoding"]);
  const batch = new Batch(BATCH_LIMITS.spans);
  if (isProtobuf(headers)) protocol.protobuf(bytes, batch);
  else protocol.json(parseBody(bytes, BATCH_LIMITS.jsonValues), batch);
  if (batch.rejected > 0 && (!protocol.partialSuccess || batch.spans.length === 0))
    throw new Malformed(batch.whyRejected!);
  return batch;
}
