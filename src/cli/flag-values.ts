import { UserError } from "../base/errors.js";
import { DAY, parseDuration } from "../base/units.js";

/** Flags that stand for no setting, and so are read by their command. */

export function durationFlag(name: string, text: string | undefined): number | undefined {
  const length = text === undefined ? undefined : parseDuration(text);
  if (text === undefined || (length && length <= 3650 * DAY)) return length;
  throw new UserError(`--${name} cannot be "${text}": expected a duration with its unit, such as 30m, 2h or 7d.`);
}

export function countFlag(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\s*[1-9]\d{0,8}\s*$/.test(text)) return Number(text);
  throw new UserError(`--${name} cannot be "${text}": expected a whole number above 0.`);
}
