import { Malformed } from "../span.js";

/**
 * Ids become numbers, which take a fraction of a string's memory. Hexadecimal and binary spellings agree, with or
 * without leading zeros, since one trace may come in several formats. An empty or all-zero id is no id.
 */

const ID_BYTES = 16;
const scratch = Buffer.alloc(ID_BYTES);

function digestOfScratch(): number | undefined {
  let [low, high, bits] = [0, 0, 0];
  for (let offset = 0; offset < ID_BYTES; offset += 4) {
    const word = scratch.readInt32BE(offset);
    low = Math.imul(low ^ (low >>> 15), 0x9e3779b1) ^ word;
    high = Math.imul(high ^ (high >>> 13) ^ word, 0x85ebca6b);
    bits |= word;
  }
  return bits === 0 ? undefined : (high >>> 11) * 2 ** 32 + (low >>> 0);
}

function idOfBytes(bytes: Uint8Array | undefined, field: string): number | undefined {
  if (!bytes) return undefined;
  if (bytes.length > ID_BYTES) throw new Malformed(`${field} is longer than ${ID_BYTES} bytes`);
  scratch.fill(0).set(bytes, ID_BYTES - bytes.length);
  return digestOfScratch();
}

export type BinaryIds = { trace?: Uint8Array; id?: Uint8Array; parent?: Uint8Array };

export function idsOfBytes({ trace, id, parent }: BinaryIds): { trace?: number; id?: number; parent?: number } {
  return {
    trace: idOfBytes(trace, "the trace's id"),
    id: idOfBytes(id, "the span's id"),
    parent: idOfBytes(parent, "the parent's id"),
  };
}

const HEXADECIMAL = /^[0-9a-f]{0,32}$/i;
/** Generic protobuf tools write the 8 or 16 bytes of an id this way. */
const BASE64 = /^(?:[\w+/-]{11}=|[\w+/-]{22}==)$/;

export function idOfText(text: unknown, field: string): number | undefined {
  if (text === undefined || text === null) return undefined;
  if (typeof text === "string" && HEXADECIMAL.test(text)) {
    scratch.write(text.padStart(2 * ID_BYTES, "0"), "hex");
    return digestOfScratch();
  }
  if (typeof text === "string" && BASE64.test(text)) return idOfBytes(Buffer.from(text, "base64"), field);
  throw new Malformed(`${field} is not a hexadecimal id`);
}

export function required(id: number | undefined, field: string): number {
  if (id === undefined) throw new Malformed(`${field} is missing or zero`);
  return id;
}

/** Within one trace 32 bits tell spans apart, and V8 stores those without an allocation. */
export function spanIds(id: number, parent: number | undefined): { id: number; parent: number | undefined } {
  return { id: id | 0, parent: parent === undefined || parent === id ? undefined : parent | 0 };
}
