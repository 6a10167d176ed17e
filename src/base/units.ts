import bytes from "bytes";
import millisecondsIn from "parse-duration";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

// Both libraries make a number of nearly any text, so these say what may be handed to them.
const TIME_TERM = /(?:\d{1,15}(?:\.\d+)?|\.\d+)\s*[a-zµ]+\s*/giy;
const SIZE = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?$/i;

const CAPITAL_M = /^[\d.]+\s*M$/;
const PER_SECOND = /\s*\/\s*s(ec(ond)?)?$|ps$/i;
/** A small b means bits to some and bytes to others. Docker's own 50mb is bytes, since there are no millibits. */
const SMALL_B = /^[\d.]+\s*(?:[kKMGT]?i?b\s*\/\s*s[a-z]*|[kmgtKMGT]?i?bps)$/;

/** Why text that looks like an amount was refused, if the cause is a unit or a comma with two meanings. */
export function unitDoubt(written: string): string | undefined {
  const text = written.trim();
  const amount = /^[\d.]+/.exec(text)?.[0];
  const prefix = /[kmgt]/i.exec(text)?.[0].toUpperCase() ?? "";
  if (SMALL_B.test(text))
    return `${text} could be bits or bytes: write ${amount}${prefix}B/s for bytes, or ${amount}${prefix}bit/s for bits`;
  if (CAPITAL_M.test(text)) return `${text} is unclear, since M can be mega or months and m milli or minutes`;
  return /^\d+,\d+\s*\D*$/.test(text) ? `the comma in ${text} is unclear: use a decimal point, or none` : undefined;
}

/** Milliseconds in "90s", "1h30m" or "5 minutes". A bare number other than 0 is ambiguous, and so is "1M". */
export function parseDuration(written: string): number | undefined {
  const text = written.trim();
  if (text === "0") return 0;
  const terms = text.match(TIME_TERM);
  if (terms?.join("") !== text || CAPITAL_M.test(text)) return undefined;
  const lengths = terms.map((term) => millisecondsIn(term));
  return lengths.every((length) => length !== null) ? lengths.reduce((total, length) => total + length) : undefined;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < SECOND) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 2 * MINUTE) return `${Math.round(milliseconds / SECOND)} s`;
  if (milliseconds < 2 * HOUR) return `${Math.round(milliseconds / MINUTE)} min`;
  if (milliseconds < 2 * DAY) return `${Math.round(milliseconds / HOUR)} h`;
  return `${Math.round(milliseconds / DAY)} days`;
}

/** Bytes in "512m", "5 MB" or "1.5GiB". As in Docker, every prefix is a power of 1024. */
export function parseBytes(text: string): number | undefined {
  const [, amount, prefix = ""] = SIZE.exec(text.trim()) ?? [];
  return amount === undefined ? undefined : Math.round(Number(amount) * bytes.parse(`1${prefix}b`)!);
}

/**
 * Bytes a second in "50MB/s", "50MBps", Docker's "50mb", or "400Mbit/s", whose prefixes are powers of 1000.
 * "50Mb/s" and "50Mbps" are refused, and `unitDoubt` says why.
 */
export function parseByteRate(written: string): number | undefined {
  if (SMALL_B.test(written.trim())) return undefined;
  const text = written.trim().replace(PER_SECOND, "");
  const [, amount, prefix, binary] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i)?)?bits?$/i.exec(text) ?? [];
  if (amount === undefined) return parseBytes(text);
  const power = prefix === undefined ? 0 : "kmgt".indexOf(prefix.toLowerCase()) + 1;
  return Math.round((Number(amount) * (binary ? 1024 : 1000) ** power) / 8);
}

/** Cores in "0.5", "2 cores" or Kubernetes' "500m". */
export function parseCores(text: string): number | undefined {
  const [, amount, milli] = /^(\d+(?:\.\d+)?)\s*(?:(m|millicores?)|cores?)?$/.exec(text.trim()) ?? [];
  return amount === undefined ? undefined : Number(amount) / (milli ? 1000 : 1);
}

export function formatBytes(count: number): string {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log2(Math.max(count, 1)) / 10)));
  const value = count / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function parseSwitch(text: string): boolean | undefined {
  const word = text.trim().toLowerCase();
  if (["true", "yes", "on", "1"].includes(word)) return true;
  return ["false", "no", "off", "0"].includes(word) ? false : undefined;
}
