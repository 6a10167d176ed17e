import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../../../base/errors.js";
import type { HoldStatus } from "../../../protocol/limits.js";
import { writeGroupFile } from "../kernel-controls.js";
import type { Setting } from "./knobs.js";
import type { UndoLog } from "./undo-log.js";

/** A setting of the container `id`. */
export type Wanted = Setting & { id: string };

const keyOf = ({ id, knob }: Wanted): string => `${id} ${knob.key}`;

/** Makes the loop's settings in the kernel, and takes them back. */
export class Holder {
  /** Why the last change could not be made in full. */
  fault: string | undefined;
  private readonly made = new Map<string, Wanted>();

  constructor(private readonly undo: UndoLog) {}

  get isEmpty(): boolean {
    return this.made.size === 0;
  }

  /** What is in force, by container. */
  shown(): Map<string, Partial<HoldStatus>> {
    const shown = new Map<string, Partial<HoldStatus>>();
    for (const { id, shown: part } of this.made.values()) shown.set(id, { ...shown.get(id), ...part });
    return shown;
  }

  /** Makes these settings, and takes every other back. */
  set(settings: readonly Wanted[]): void {
    const wanted = new Map(settings.map((setting) => [keyOf(setting), setting]));
    const stale = [...this.made].filter(([key]) => !wanted.has(key));
    if (settings.length + stale.length > 0) this.fault = undefined;
    for (const [key, setting] of stale) if (this.lift(setting)) this.made.delete(key);

    const changes = settings.filter((setting) => {
      const before = this.made.get(keyOf(setting));
      if (before?.value === setting.value) return false;
      const found = setting.knob.read();
      return found !== undefined && (found === setting.knob.usual || found === before?.value);
    });
    const fresh = changes.filter((setting) => !this.made.has(keyOf(setting)));
    if (fresh.length + stale.length > 0 && !this.record(fresh)) return;
    for (const setting of changes) if (this.write(setting, setting.value)) this.made.set(keyOf(setting), setting);
    if (fresh.some((setting) => !this.made.has(keyOf(setting)))) this.record([]);
  }

  /** Forgets what someone else has changed, as systemd does at a reload. `set` makes it again if it is usual now. */
  verify(): void {
    const lost = [...this.made].filter(([, { knob, value }]) => knob.read() !== value);
    for (const [key] of lost) this.made.delete(key);
    if (lost.length > 0) this.record([]);
  }

  private lift(setting: Wanted): boolean {
    return setting.knob.read() !== setting.value || this.write(setting, setting.knob.usual);
  }

  private write({ knob }: Wanted, value: string): boolean {
    try {
      writeGroupFile(knob.path, knob.text(value));
      return true;
    } catch (error) {
      if (existsSync(dirname(knob.path))) this.fault = messageOf(error);
      return false;
    }
  }

  private record(fresh: readonly Wanted[]): boolean {
    const knobs = [...this.made.values(), ...fresh].map(({ knob }) => knob);
    try {
      this.undo.save(knobs.map((knob) => ({ path: knob.path, text: knob.text(knob.usual) })));
      return true;
    } catch (error) {
      this.fault = messageOf(error);
      return false;
    }
  }
}
