import pino from "pino";
import type { Log } from "../base/log.js";

/** JSON lines on stderr, written at once so that a crash loses none. */
export function createLog(level: string): Log {
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (name) => ({ level: name }) },
    },
    pino.destination({ fd: 2, sync: true }),
  );
}
