import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { writeAtomically } from "../../base/atomic-write.js";
import { codeOf, messageOf, UserError } from "../../base/errors.js";
import { readJson } from "../../base/files.js";
import { type Log, silentLog } from "../../base/log.js";
import { validate } from "../../base/validate.js";
import { LIMIT_KINDS } from "../../cluster/limits.js";
import { limitValueSchema, ordersSchema } from "../../protocol/limits.js";

const MOST_BYTES = 64 * 1024 ** 2;

const CONSEQUENCE = "It counts as lost, so check the tasks' limits with `swarmopt limits`.";

const stateSchema = z.object({
  /** The last orders, without their targets, and when they were saved. */
  saved: z.object({ orders: ordersSchema, at: z.number() }).optional(),
  /** What each changed control held before, by container id and then by the control's key. */
  originals: z.record(
    z.string(),
    z.record(z.string(), z.object({ kind: z.enum(LIMIT_KINDS), value: limitValueSchema })),
  ),
});

export type State = z.output<typeof stateSchema>;
export type Originals = State["originals"][string];

/** What an agent must remember across its restarts. `swarmopt limits` on the same node shares the file. */
export class StateFile {
  readonly path: string;
  private lastFault: string | undefined;

  constructor(
    dataDir: string,
    nodeId: string,
    private readonly log: Log = silentLog,
  ) {
    this.path = join(dataDir, `limits-${encodeURIComponent(nodeId)}.json`);
  }

  /** A missing or damaged file holds nothing, and damage is logged once. */
  read(): State {
    if (!existsSync(this.path)) return { originals: {} };
    try {
      const content = readJson(this.path, "limits file", MOST_BYTES, CONSEQUENCE);
      return validate(stateSchema, content, `The limits file ${this.path}`, CONSEQUENCE);
    } catch (error) {
      if (messageOf(error) !== this.lastFault) this.log.warn({}, (this.lastFault = messageOf(error)));
      return { originals: {} };
    }
  }

  /** Stores an original unless there is one, or forgets it when given none. */
  keep(containerId: string, key: string, original?: Originals[string]): Promise<void> {
    return this.change(({ originals }) => {
      const kept = (originals[containerId] ??= {});
      if (original) kept[key] ??= original;
      else delete kept[key];
      if (Object.keys(kept).length === 0) delete originals[containerId];
    });
  }

  /** Writes only a change, and all of it or nothing. */
  async change(edit: (state: State) => void): Promise<void> {
    const state = this.read();
    const before = JSON.stringify(state);
    edit(state);
    const after = JSON.stringify(state);
    if (after === before) return;
    try {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o750 });
      await writeAtomically(this.path, after, 0o640);
    } catch (error) {
      throw new UserError(
        `the original values cannot be kept in ${dirname(this.path).slice(0, 300)} (${codeOf(error) ?? messageOf(error)}). Give the agent a --data-dir that it may write to`,
      );
    }
  }
}
