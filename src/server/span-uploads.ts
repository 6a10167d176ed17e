import type { Readable } from "node:stream";
import { UserError } from "../base/errors.js";
import { formatBytes } from "../base/units.js";
import { Malformed, Oversized } from "../traces/span.js";

/** The sender should try again. */
export class Busy extends UserError {}

/** Each piece of a body is an object, which costs memory however few bytes it holds. */
const LEAST_PIECE = 256;

/** Reads bodies within one budget for all. It goes by the bytes that arrive, since a chunked body announces none. */
export class Uploads {
  private held = 0;

  constructor(private readonly limits: { each: number; together: number }) {}

  read(body: Readable): Promise<Buffer> {
    const pieces: Buffer[] = [];
    let [length, cost] = [0, 0];
    return new Promise((resolve, reject) => {
      // The stream flows on without its listener, so that a refused sender can finish and read the answer.
      const release = (): void => {
        body.off("data", take);
        this.held -= cost;
        cost = pieces.length = 0;
      };
      const refuse = (error: UserError): void => {
        release();
        reject(error);
      };
      const take = (piece: Buffer): void => {
        pieces.push(piece);
        length += piece.length;
        cost += Math.max(piece.length, LEAST_PIECE);
        this.held += Math.max(piece.length, LEAST_PIECE);
        if (length > this.limits.each) refuse(new Oversized(`it is over ${formatBytes(this.limits.each)}`));
        else if (this.held > this.limits.together) refuse(new Busy("Too many batches at once. Try again."));
      };
      body.on("data", take);
      body.once("end", () => {
        resolve(Buffer.concat(pieces));
        release();
      });
      body.once("close", () => refuse(new Malformed("it was cut short")));
    });
  }
}
