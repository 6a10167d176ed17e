import { messageOf } from "../base/errors.js";
import type { Log } from "../base/log.js";

/** Logs a recurring failure when it starts, when its cause changes and when it ends, instead of every round. */
export class FailureLog {
  private cause: string | undefined;

  constructor(
    private readonly log: Log,
    private readonly messages: { failed: string; recovered: string },
    private readonly fields: object = {},
  ) {}

  failed(error: unknown): void {
    // Two failures that differ only in a container's id have one cause.
    const cause = messageOf(error).replace(/[0-9a-f]{64}/g, "");
    if (cause !== this.cause) this.log.warn({ ...this.fields, error: messageOf(error) }, this.messages.failed);
    this.cause = cause;
  }

  cleared(): void {
    if (this.cause !== undefined) this.log.info(this.fields, this.messages.recovered);
    this.cause = undefined;
  }
}
