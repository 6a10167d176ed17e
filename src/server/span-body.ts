import { gunzipSync } from "node:zlib";
import { codeOf, UserError } from "../base/errors.js";
import { formatBytes } from "../base/units.js";
import { parseBody } from "../traces/formats/json.js";
import { readOtlpJson, readOtlpProtobuf } from "../traces/formats/otlp.js";
import { readZipkinJson, readZipkinProtobuf } from "../traces/formats/zipkin.js";
import { Batch, Malformed, Oversized, type Span } from "../traces/span.js";

/** `bytes` holds both as sent and unpacked. */
export const BATCH_LIMITS = { bytes: 16 * 1024 ** 2, spans: 50_000 };

export type Protocol = {
  json: (body: unknown, batch: Batch) => void;
  protobuf: (bytes: Buffer, batch: Batch) => void;
};
export const OTLP: Protocol = { json: readOtlpJson, protobuf: readOtlpProtobuf };
export const ZIPKIN: Protocol = { json: readZipkinJson, protobuf: readZipkinProtobuf };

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

export function spansIn(protocol: Protocol, headers: Headers, body: Buffer): Span[] {
  // Zipkin takes a body without a type for JSON.
  if (!isProtobuf(headers) && !/^application\/json\s*(;|$)/i.test(headers["content-type"] ?? "application/json"))
    throw new Unsupported("its type is neither application/json nor application/x-protobuf");
  const bytes = unpacked(body, headers["content-encoding"]);
  const batch = new Batch(BATCH_LIMITS.spans);
  if (isProtobuf(headers)) protocol.protobuf(bytes, batch);
  else protocol.json(parseBody(bytes), batch);
  return batch.spans;
}
