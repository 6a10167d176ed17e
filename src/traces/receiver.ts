import type { Log } from "../base/log.js";
import type { SpanSecrets } from "../config/secrets.js";
import type { Span } from "./span.js";

/** What span ingest needs of a server. */

export type ReceiverOptions = {
  secrets: SpanSecrets;
  host: string;
  port: number;
  tls: boolean;
  maxPerSecond: number;
  /** While it is false, senders are told to try again. */
  canStore: () => boolean;
  onSpans: (spans: Span[]) => void;
  log: Log;
};

export type Receiver = { port: number; close(): Promise<void> };
export type StartReceiver = (options: ReceiverOptions) => Promise<Receiver>;
