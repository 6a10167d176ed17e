import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { promisify } from "node:util";
import { printable } from "../base/text.js";
import { MINUTE, SECOND } from "../base/units.js";
import { describeFault, type Health } from "./health.js";

const NOTICE_DEADLINE = 10 * SECOND;
const HEARTBEAT_INTERVAL = 5 * SECOND;
/** How long the image's health check goes without a heartbeat before it fails. */
const HEARTBEAT_TIMEOUT = MINUTE;
/** In timeouts of the supervisor. Most faults pass by themselves, and a restart lifts learned limits. */
const GRACE = 5;

let lastNotice: Promise<unknown> = Promise.resolve();
let lastWaiting: { state: string } | undefined;

/** Node cannot write to a datagram socket, so systemd's own tool does. Outside a notify unit this does nothing. */
export function notifySystemd(state: string): void {
  if (!process.env.NOTIFY_SOCKET) return;
  // On a starved machine pings would pile up, and go on vouching for a daemon that has since failed.
  if (lastWaiting?.state === state) return;
  const notice = (lastWaiting = { state });
  // In turn, since a READY that overtook its RELOADING would leave the unit reloading.
  lastNotice = lastNotice
    .then(() => {
      if (lastWaiting === notice) lastWaiting = undefined;
      return promisify(execFile)("systemd-notify", [state], { timeout: NOTICE_DEADLINE });
    })
    .catch(() => {});
}

function isOverdue(health: Health, timeout: number): boolean {
  return !health.moving && health.processFaults().some(({ since }) => Date.now() - since > GRACE * timeout);
}

/**
 * Gives signs of life: pings for systemd's watchdog, and for the image's health check a file, which the check removes.
 * They stop when the process hangs, and when a fault of its own has lasted, unless a move is under way.
 */
export function feedWatchdog(health?: Health): void {
  const feed = (interval: number, timeout: number, giveSign: () => void): void => {
    const unlessOverdue = (): void => {
      if (!health || !isOverdue(health, timeout)) giveSign();
    };
    setInterval(unlessOverdue, interval).unref();
    // A move may begin when the supervisor's time has nearly run out.
    health?.on("change", unlessOverdue);
  };
  const timeout = Number(process.env.WATCHDOG_USEC) / 1000;
  if (timeout > 0) feed(timeout / 4, timeout, () => notifySystemd("WATCHDOG=1"));
  const file = process.env.SWARMOPT_HEARTBEAT_FILE;
  if (file) feed(HEARTBEAT_INTERVAL, HEARTBEAT_TIMEOUT, () => void writeFile(file, "").catch(() => {}));
}

/** Keeps the line that `systemctl status` shows. */
export function showStatus(health: Health): void {
  let shown: string | undefined;
  const show = (): void => {
    const status = printable(health.faults().map(describeFault).join(" ")) || "Healthy";
    if (status !== shown) notifySystemd(`STATUS=${status}`);
    shown = status;
  };
  health.on("change", show);
  show();
}
