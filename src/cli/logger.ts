import pino from "pino";
import type { Log } from "../base/log.js";
import { escapeInJson } from "../base/text.js";
import { SECOND } from "../base/units.js";
import type { Health } from "../control/health.js";

const RETRY_INTERVAL = 5 * SECOND;

/**
 * JSON lines on stderr, written at once so that a crash loses none. Lines that cannot be written, as on a full disk,
 * are counted and dropped: the work matters more than its log.
 */
export function createLog(level: string, health?: Health): Log & { level: string } {
  let stderr: ReturnType<typeof pino.destination> | undefined;
  let lost = 0;

  const tryToWrite = (text: string): boolean => {
    stderr ??= pino.destination({ fd: 2, sync: true }).on("error", (error) => {
      // The stream would keep every line that it could not write.
      stderr = undefined;
      health?.failed("log", error);
    });
    stderr.write(text);
    return stderr !== undefined;
  };
  const resume = (): void => {
    if (lost === 0) return;
    const notice = { level: "error", time: new Date().toISOString(), lines: lost, msg: "log lines were lost" };
    // The last line before the gap may have been cut short.
    if (!tryToWrite(`\n${JSON.stringify(notice)}\n`)) return;
    lost = 0;
    health?.worked("log");
  };
  setInterval(resume, RETRY_INTERVAL).unref();

  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (name) => ({ level: name }) },
    },
    {
      write(line) {
        resume();
        if (lost > 0 || !tryToWrite(escapeInJson(line))) lost++;
      },
    },
  );
}
