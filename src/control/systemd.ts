import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { promisify } from "node:util";
import { SECOND } from "../base/units.js";

const NOTICE_DEADLINE = 10 * SECOND;
const HEARTBEAT_INTERVAL = 5 * SECOND;

let lastNotice: Promise<unknown> = Promise.resolve();

/** Node cannot write to a datagram socket, so systemd's own tool does. Outside a notify unit this does nothing. */
export function notifySystemd(state: string): void {
  if (!process.env.NOTIFY_SOCKET) return;
  // In turn, since a READY that overtook its RELOADING would leave the unit reloading.
  lastNotice = lastNotice
    .then(() => promisify(execFile)("systemd-notify", [state], { timeout: NOTICE_DEADLINE }))
    .catch(() => {});
}

/**
 * Gives signs of life from the event loop, so that a process that hangs is restarted: pings for systemd's watchdog,
 * and for the image's health check a file, which the check removes.
 */
export function feedWatchdog(): void {
  const microseconds = Number(process.env.WATCHDOG_USEC);
  if (microseconds > 0) setInterval(() => notifySystemd("WATCHDOG=1"), microseconds / 1000 / 4).unref();
  const file = process.env.SWARMOPT_HEARTBEAT_FILE;
  if (file) setInterval(() => void writeFile(file, "").catch(() => {}), HEARTBEAT_INTERVAL).unref();
}
