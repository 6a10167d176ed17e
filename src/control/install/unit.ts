import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { UserError } from "../../base/errors.js";
import { packageFile } from "../../base/files.js";
import { MINUTE } from "../../base/units.js";

/** The daemon's systemd unit: the shipped one, with this machine's paths. */

export const UNIT = "swarmopt.service";
export const UNIT_PATH = `/etc/systemd/system/${UNIT}`;

/** How the daemon is started. `words` begin with Node and the script. */
export type Launch = { words: string[]; variables: Record<string, string> };
export type UnitSetting = { launch: Launch; configPath: string; dataDir: string; moveTimeout: number };

/** `installed` is as `install` wrote it, and `copied` as a release shipped it. */
export type Origin = "installed" | "copied" | "edited";

/** The unit as earlier versions shipped it. */
const RELEASED = ["2a24351b161cef6b", "89cd775cfeda9745"];
const HEADER = /^# Written by swarmopt install, checksum (\w+)\..*\n/;
const CONFIG_LINE = /^# Config: (".*")$/m;

const checksum = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);
const shipped = (): string => readFileSync(packageFile(`systemd/${UNIT}`), "utf8");

/** One word of a unit, in which % would begin a specifier. */
function quoted(word: string): string {
  if (/\p{Cc}/u.test(word)) throw new UserError(`A unit cannot hold ${JSON.stringify(word)}. Use a plainer path.`);
  const escaped = word.replaceAll("%", "%%");
  return /^[\w/.:=@+-]+$/.test(word) ? word : `"${escaped.replace(/["\\]/g, "\\$&")}"`;
}

export function unitText({ launch, configPath, dataDir, moveTimeout }: UnitSetting): string {
  // Only arguments have variables expanded, and not the program's own path.
  const command = launch.words.map((word, index) => quoted(index === 0 ? word : word.replaceAll("$", () => "$$")));
  const environment = Object.entries(launch.variables).map(
    ([name, value]) => `Environment=${quoted(`${name}=${value}`)}`,
  );
  const usesTmp = [...launch.words, ...Object.values(launch.variables), dataDir].some((path) =>
    /(^|\/\/)(\/var)?\/tmp\//.test(path),
  );
  const isUsual = dataDir === "/var/lib/swarmopt";
  const stopMinutes = Math.max(6, Math.ceil(moveTimeout / MINUTE) + 1);
  const unit = shipped()
    .replace(/^ExecStart=.*/m, () => [`ExecStart=${command.join(" ")}`, ...environment].join("\n"))
    .replace(/^ReadWritePaths=.*/m, (line) => (isUsual ? line : `${line} ${quoted(dataDir)}`))
    .replace(/^StateDirectory=.*\nStateDirectoryMode=.*/m, (lines) =>
      isUsual ? lines : `Environment=${quoted(`STATE_DIRECTORY=${dataDir}`)}`,
    )
    .replace(/^TimeoutStopSec=.*/m, `TimeoutStopSec=${stopMinutes}min`)
    .replace(/^PrivateTmp=.*/m, `PrivateTmp=${usesTmp ? "no" : "yes"}`);
  const body = `# Config: ${JSON.stringify(configPath)}\n${unit}`;
  return `# Written by swarmopt install, checksum ${checksum(body)}. Make changes with: systemctl edit swarmopt\n${body}`;
}

export function originOf(text: string): Origin {
  if (HEADER.exec(text)?.[1] === checksum(text.replace(HEADER, ""))) return "installed";
  return text === shipped() || RELEASED.includes(checksum(text)) ? "copied" : "edited";
}

/** The config of the run that wrote the unit. */
export function configOf(text: string): string | undefined {
  const written = originOf(text) === "installed" ? CONFIG_LINE.exec(text)?.[1] : undefined;
  return written === undefined ? undefined : (JSON.parse(written) as string);
}
