import { UserError } from "../base/errors.js";

/** The encodings that Docker reads. It knows UTF-16 by its byte order mark alone. */
type Encoding = "utf-8" | "utf-16le" | "utf-16be";
export type Encoded = { encoding: Encoding; hasMark: boolean };

const MARK = "\ufeff";

export function encode(text: string, { encoding, hasMark }: Encoded): Buffer {
  const bytes = Buffer.from(hasMark ? MARK + text : text, encoding === "utf-8" ? "utf-8" : "utf-16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

/** Text that `encode` turns back into the very same bytes. */
export function decode(bytes: Buffer, name: string): Encoded & { text: string } {
  const start = bytes.toString("hex", 0, 2);
  const encoding = start === "fffe" ? "utf-16le" : start === "feff" ? "utf-16be" : "utf-8";
  const whole = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  const hasMark = whole.startsWith(MARK);
  const text = hasMark ? whole.slice(1) : whole;
  if (text.includes("\0") || !encode(text, { encoding, hasMark }).equals(bytes))
    throw new UserError(`The stack file ${name} is not text that Docker can read. Save it as UTF-8.`);
  return { text, encoding, hasMark };
}
