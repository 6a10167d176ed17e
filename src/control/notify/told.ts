import { scryptSync } from "node:crypto";
import { z } from "zod";
import { DAY, MINUTE } from "../../base/units.js";
import { parseLabel } from "../../cluster/specs.js";
import type { StoredRecord, Swarm } from "../../cluster/swarm.js";
import type { Webhook } from "../../config/webhooks.js";

/** What one webhook has been told. Swarm's store holds it for all managers, and each keeps a copy. */

const toldSchema = z.object({
  /** By an alert's key: the time of the last one that was sent, and whether its condition still holds. */
  keys: z.record(z.string(), z.object({ at: z.number(), open: z.boolean() })).default({}),
  /** When the latest messages of each kind were sent. */
  sent: z.record(z.string(), z.array(z.number())).default({}),
  /** The end of the wait that the webhook asked for. */
  notBefore: z.number().default(0),
});
/** `sender` is the process that is sending now. */
const recordSchema = toldSchema.extend({ sender: z.string().optional() });

export type Told = z.infer<typeof toldSchema>;
export type ToldRecord = { told: Told; sender?: string; record?: StoredRecord };

/** How far back the messages of a kind count towards a flood. */
export const FLOOD_WINDOW = 30 * MINUTE;
const KEPT = 30 * DAY;
const MOST_KEYS = 2000;
/** `uninstall` knows our configs by this label. */
const STATE_LABEL = "swarmopt.state";

export const nothingTold = (): Told => toldSchema.parse({});

/** Names a webhook on every manager. The hash is a slow one, since an ntfy topic may be a word that can be guessed. */
export function webhookId({ url }: Webhook): string {
  return scryptSync(url.href, "swarmopt-notify", 8, { N: 4096 }).toString("hex");
}

/** The later word on everything, in a fixed order and of bounded size. */
export function mergeTold(a: Told, b: Told, now: number): Told {
  const keys = [...Object.entries(a.keys), ...Object.entries(b.keys)]
    .filter(([, { at }]) => at > now - KEPT)
    .sort(([, x], [, y]) => x.at - y.at);
  const sent = Object.keys({ ...a.sent, ...b.sent }).map((kind): [string, number[]] => {
    const times = [...new Set([...(a.sent[kind] ?? []), ...(b.sent[kind] ?? [])])];
    // A time in the future is from a clock that was wrong, and must not hold messages back.
    return [kind, times.filter((at) => at > now - FLOOD_WINDOW && at < now + MINUTE).sort((x, y) => x - y)];
  });
  const waits = [a.notBefore, b.notBefore].filter((until) => until < now + DAY);
  return {
    keys: Object.fromEntries([...new Map(keys)].sort(([, x], [, y]) => x.at - y.at).slice(-MOST_KEYS)),
    sent: Object.fromEntries(sent.filter(([, times]) => times.length > 0)),
    notBefore: Math.max(0, ...waits),
  };
}

export class ToldRegister {
  private readonly name: string;

  constructor(
    private readonly swarm: Swarm,
    id: string,
  ) {
    this.name = `swarmopt-notify-${id}`;
  }

  /** A record that cannot be read counts as empty: a message twice is better than none. */
  async read(): Promise<ToldRecord> {
    const record = (await this.swarm.records(this.name)).find(({ name }) => name === this.name);
    const { sender, ...told } = parseLabel(recordSchema, record?.labels[STATE_LABEL]) ?? recordSchema.parse({});
    return { told, sender, record };
  }

  /** Fails with a conflict if anyone has written since `seen`. */
  async write({ record }: ToldRecord, told: Told, sender?: string): Promise<void> {
    const labels = { [STATE_LABEL]: JSON.stringify({ ...told, sender }) };
    if (record) await this.swarm.updateRecord(record, labels);
    else await this.swarm.createRecord(this.name, labels, "Managed by swarmopt. Its state is in the labels.\n");
  }
}
