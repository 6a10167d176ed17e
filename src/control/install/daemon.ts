import { execFile } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { writeAtomically } from "../../base/atomic-write.js";
import { messageOf, UserError } from "../../base/errors.js";
import { findProcesses, hasOpen, runsCommand, startOf } from "../../base/processes.js";
import { shellWord } from "../../base/text.js";
import { formatDuration } from "../../base/units.js";
import { databasePath } from "../../store/database.js";
import { until } from "../retry.js";
import { configOf, type Origin, originOf, UNIT, UNIT_PATH } from "./unit.js";

/** The daemon on this machine, under systemd or not. */

export type Unit = {
  name: string;
  path: string;
  text: string;
  origin: Origin;
  isEnabled: boolean;
  isActive: boolean;
  pid: number;
};

/** `units` are all of swarmopt's that systemd knows here. `byHand` is a daemon that runs outside its unit. */
export type LocalDaemon = { hasSystemd: boolean; unit?: Unit; units: Unit[]; pid?: number; byHand: boolean };

export const AGENT_UNIT = "swarmopt-agent.service";
export const TIMER_UNIT = "swarmopt-rebalance.timer";

async function systemctl(...words: string[]): Promise<string> {
  try {
    return (await promisify(execFile)("systemctl", ["--no-ask-password", ...words])).stdout;
  } catch (error) {
    const said = (error as { stderr?: string }).stderr?.trim().split("\n")[0] || messageOf(error);
    throw new UserError(
      `\`systemctl ${words.join(" ")}\` failed: ${said.replace(/\.$/, "")}. See \`journalctl -u swarmopt\`.`,
    );
  }
}

async function readUnit(name: string): Promise<Unit | undefined> {
  const shown = await systemctl("show", "--property=FragmentPath,ActiveState,UnitFileState,MainPID", name);
  const property = (key: string): string => new RegExp(`^${key}=(.*)`, "m").exec(shown)?.[1] ?? "";
  const usual = `/etc/systemd/system/${name}`;
  const link = lstatSync(usual, { throwIfNoEntry: false });
  const path = link ? usual : property("FragmentPath");
  const isActive = !["inactive", "failed"].includes(property("ActiveState"));
  if (!link && !existsSync(path) && !isActive) return undefined;
  const text = existsSync(path) ? readFileSync(path, "utf8") : "";
  // A link, or a file in another folder, is the user's or a package's. One that is gone leaves nothing to keep.
  const origin = link?.isFile() ? originOf(text) : link || text !== "" ? "edited" : "copied";
  const isEnabled = property("UnitFileState") === "enabled";
  return { name, path, text, origin, isEnabled, isActive, pid: Number(property("MainPID")) || 0 };
}

function daemonOf(dataDir: string): number | undefined {
  const database = databasePath(dataDir);
  if (!existsSync(database)) return undefined;
  return findProcesses("daemon").find((pid) => hasOpen(pid, realpathSync(database)));
}

export async function findLocalDaemon(dataDir: string, configPath: string): Promise<LocalDaemon> {
  // This is how systemd's own sd_booted tells.
  const hasSystemd = existsSync("/run/systemd/system");
  const found = hasSystemd ? await Promise.all([UNIT, AGENT_UNIT, TIMER_UNIT].map(readUnit)) : [];
  const [unit] = found;
  const config = unit && configOf(unit.text);
  if (config !== undefined && config !== configPath)
    throw new UserError(`swarmopt was installed here with another config. Add --config ${shellWord(config)}.`);
  const pid = unit?.pid || daemonOf(dataDir);
  return { hasSystemd, unit, units: found.flatMap((each) => each ?? []), pid, byHand: pid !== undefined && !unit?.pid };
}

/** Whether any of the files has changed since the process began. A run that was interrupted thus needs no record. */
export function isOlderThan(pid: number, paths: readonly string[]): boolean {
  const started = startOf(pid);
  return paths.some((path) => existsSync(path) && lstatSync(realpathSync(path)).ctimeMs > started);
}

export async function writeUnit(text: string): Promise<void> {
  await writeAtomically(UNIT_PATH, text, 0o644).catch((error: unknown) => {
    throw new UserError(`Cannot write ${UNIT_PATH}: ${messageOf(error)}. Run this as root, with /etc writable.`);
  });
}

async function lastWords(): Promise<string | undefined> {
  const query = ["--unit", UNIT, "--lines", "20", "--output", "cat", "--no-pager"];
  const { stdout } = await promisify(execFile)("journalctl", query).catch(() => ({ stdout: "" }));
  return stdout
    .match(/^swarmopt: .*/gm)
    ?.at(-1)
    ?.slice("swarmopt: ".length);
}

/** Resolves once the daemon has opened its ports. */
export async function startUnit(dataDir: string): Promise<void> {
  // A unit does not start while a folder that it may write to is missing.
  mkdirSync(dataDir, { recursive: true, mode: 0o750 });
  await systemctl("daemon-reload");
  await systemctl("enable", UNIT);
  await systemctl("restart", UNIT).catch(async (error: unknown) => {
    const said = await lastWords();
    throw said === undefined ? error : new UserError(`The daemon did not start: ${said} Then run this again.`);
  });
}

export const enableUnit = (): Promise<unknown> => systemctl("enable", UNIT);
export const restartUnit = (name: string): Promise<unknown> => systemctl("try-restart", name);

export async function reloadDaemon({ pid, byHand }: LocalDaemon): Promise<void> {
  if (byHand) process.kill(pid!, "SIGHUP");
  else await systemctl("reload", UNIT);
}

/** Stops and disables a unit, and deletes it if `install` wrote it. */
export async function retireUnit({ name, path, origin, isEnabled, isActive }: Unit): Promise<void> {
  if (isActive) await systemctl("stop", name);
  if (isEnabled) await systemctl("disable", name);
  if (origin !== "installed") return;
  // It fails for a unit that has not failed, which systemd has then forgotten already.
  await systemctl("reset-failed", name).catch(() => {});
  rmSync(path);
  await systemctl("daemon-reload");
}

/** It ends any move safely first, which may take as long as the move. */
export async function stopProcess(pid: number, timeoutMs: number): Promise<void> {
  process.kill(pid, "SIGTERM");
  if (!(await until(() => Promise.resolve(!runsCommand(pid, "daemon")), timeoutMs)))
    throw new UserError(
      `The daemon, process ${pid}, did not stop within ${formatDuration(timeoutMs)}. Stop it, then run this again.`,
    );
}
