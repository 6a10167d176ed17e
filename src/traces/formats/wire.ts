import protobuf from "protobufjs/minimal.js";
import { UserError } from "../../base/errors.js";
import { Malformed } from "../span.js";

/** Protobuf is read field by field, so that what is not wanted is skipped and never built, however it is nested. */

export type Reader = protobuf.Reader;

const [VARINT, FIXED64, DELIMITED, FIXED32] = [0, 1, 2, 5];
export const varint = (field: number): number => (field << 3) | VARINT;
export const fixed64 = (field: number): number => (field << 3) | FIXED64;
export const delimited = (field: number): number => (field << 3) | DELIMITED;

type Visit = (tag: number) => void;

function readUntil(reader: Reader, end: number, visit: Visit): void {
  while (reader.pos < end) {
    const tag = reader.uint32();
    const type = tag & 7;
    if (tag < 8 || (type > DELIMITED && type !== FIXED32)) throw new RangeError("not a proto3 tag");
    const start = reader.pos;
    visit(tag);
    if (reader.pos === start) reader.skipType(type);
  }
  if (reader.pos !== end) throw new RangeError("a field runs past its message");
}

/** Visits each field of the embedded message that comes next. Those that `visit` does not read are skipped. */
export function readMessage(reader: Reader, visit: Visit): void {
  const length = reader.uint32();
  readUntil(reader, reader.pos + length, visit);
}

export function readBody(bytes: Buffer, visit: (reader: Reader, tag: number) => void): void {
  const reader = protobuf.Reader.create(bytes);
  try {
    readUntil(reader, bytes.length, (tag) => visit(reader, tag));
  } catch (error) {
    throw error instanceof UserError ? error : new Malformed("it is not valid protobuf");
  }
}

/** The library's own `string` lets text that was cut short pass. */
export function readString(reader: Reader): string {
  return (reader.bytes() as Buffer).toString("utf8");
}

export function readFixed64(reader: Reader): number {
  return reader.fixed32() + reader.fixed32() * 2 ** 32;
}

export function readUint64(reader: Reader): number {
  const value = reader.uint64() as protobuf.Long | number;
  return typeof value === "number" ? value : (value.high >>> 0) * 2 ** 32 + (value.low >>> 0);
}

/** A google.rpc.Status, which is how OTLP words a refusal. */
export function encodeStatus(message: string): Buffer {
  return Buffer.from(protobuf.Writer.create().uint32(delimited(2)).string(message).finish());
}

/** An ExportTraceServiceResponse that holds a partial_success. */
export function encodePartialSuccess(rejectedSpans: number, errorMessage: string): Buffer {
  const writer = protobuf.Writer.create().uint32(delimited(1)).fork();
  writer.uint32(varint(1)).int64(rejectedSpans).uint32(delimited(2)).string(errorMessage);
  return Buffer.from(writer.ldelim().finish());
}
