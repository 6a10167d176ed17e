import { execFile } from "node:child_process";

/** Node cannot write to a datagram socket, so systemd's own tool does. Outside a notify unit this does nothing. */
export function notifySystemd(state: string): void {
  if (process.env.NOTIFY_SOCKET) execFile("systemd-notify", [state], () => {});
}

/** Pings from the event loop, so that systemd restarts a process that hangs. */
export function feedWatchdog(): void {
  const microseconds = Number(process.env.WATCHDOG_USEC);
  if (microseconds > 0) setInterval(() => notifySystemd("WATCHDOG=1"), microseconds / 1000 / 4).unref();
}
