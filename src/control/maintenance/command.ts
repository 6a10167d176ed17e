import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { UserError } from "../../base/errors.js";
import { SECOND } from "../../base/units.js";
import { ownHostname } from "../../cluster/node-names.js";
import type { LiveNode } from "../../cluster/swarm.js";

/** The user's command. It may hold secrets, so no message repeats it. A node's name reaches it only as a variable. */

const SHELL = "/bin/sh";
const VARIABLES = ["SWARMOPT_NODE_NAME", "SWARMOPT_NODE_ID", "SWARMOPT_NODE_ADDRESS"];
const CURE = `The command gets $SWARMOPT_NODE_NAME, $SWARMOPT_NODE_ID and $SWARMOPT_NODE_ADDRESS in its environment. Put it in single quotes, as in --run 'ssh "root@$SWARMOPT_NODE_ADDRESS" reboot'.`;

const WORD = "(?:node|host)(?:[-_.]?(?:name|hostname|id|ip|addr|address))?|name|ip|addr|address";
/** No shell command has a use for these. */
const PLACEHOLDER = new RegExp(`(?<![$\\w{])\\{(?:${WORD})\\}|<(?:${WORD})>|%(?:${WORD})%`, "i");
/** These have other uses, in find, awk or printf, so they count only where the command uses none of our variables. */
const LIKELY_PLACEHOLDER = new RegExp(
  `\\{\\}|\\{\\{[^{}]*\\}\\}|(?<![+\\w])%[shn]\\b|\\$\\{?(?:1|${WORD})\\b\\}?`,
  "i",
);
const BARE_PLACEHOLDER = /(?<![\w$/.-])(?:NODE|HOST|HOSTNAME)(?![\w=/-])/;

/** `isForAll` says that it will run for several nodes, and so cannot name one outright. */
export function checkCommand(command: string, isForAll: boolean): void {
  if (command.trim() === "") throw new UserError(`--run is empty. ${CURE}`);
  const used: string[] = command.match(/(?<=\$\{?)SWARMOPT_(?:NODE|HOST)\w*/g) ?? [];
  const unknown = used.find((name) => !VARIABLES.includes(name) && !process.env[name]);
  if (unknown) throw new UserError(`The command uses $${unknown}, which is not set. ${CURE}`);
  const isAware = VARIABLES.some((name) => command.includes(name));
  const patterns = isAware ? [PLACEHOLDER] : [PLACEHOLDER, LIKELY_PLACEHOLDER, BARE_PLACEHOLDER];
  const [placeholder] = patterns.flatMap((pattern) => pattern.exec(command)?.[0] ?? []);
  if (placeholder)
    throw new UserError(
      `The command seems to expect a node in place of ${placeholder}, but nothing is replaced. ${CURE}`,
    );
  if (
    isForAll &&
    !isAware &&
    /(?:^|[;&|(]|\bsudo)\s*(?:ssh|reboot|shutdown|systemctl\s+reboot)(?![\w./-])/.test(command)
  )
    throw new UserError(
      `The command runs on this machine and names no node, so it would reach the same machine every time. ${CURE}`,
    );
  if (spawnSync(SHELL, ["-n", "-c", command], { stdio: "ignore" }).status !== 0)
    throw new UserError(`${SHELL} cannot parse the command. Check its quotes, or put it in a script and run that.`);
}

/** `status` is the exit code, or as in a shell 128 plus the number of the signal that ended it. */
export type Exit = { status: number; wasKilled: boolean; timedOut: boolean };

/**
 * Runs it in a session of its own, so that Ctrl-C does not cut an upgrade short, and so without a terminal. Its output
 * goes to stderr. `detach` lets this process end before the command does.
 */
export function startCommand(
  command: string,
  node: LiveNode,
  timeoutMs: number,
): { exit: Promise<Exit>; detach: () => void } {
  const child = spawn(SHELL, ["-c", command], {
    detached: true,
    stdio: ["ignore", 2, 2],
    env: {
      ...process.env,
      SWARMOPT_NODE_NAME: ownHostname(node).replaceAll("\0", ""),
      SWARMOPT_NODE_ID: node.id,
      SWARMOPT_NODE_ADDRESS: node.address ?? "",
    },
  });
  let timedOut = false;
  const end = (signal: NodeJS.Signals) => (): void => {
    timedOut = true;
    try {
      process.kill(-child.pid!, signal);
    } catch {
      // It has just ended by itself.
    }
  };
  const timers = [setTimeout(end("SIGTERM"), timeoutMs), setTimeout(end("SIGKILL"), timeoutMs + 10 * SECOND)];
  const exit = (once(child, "exit") as Promise<[number | null, NodeJS.Signals | null]>)
    .then(([code, signal]) => ({
      status: code ?? 128 + constants.signals[signal!],
      wasKilled: code === null,
      timedOut,
    }))
    .finally(() => timers.forEach(clearTimeout));
  const detach = (): void => {
    timers.forEach(clearTimeout);
    child.unref();
  };
  return { exit, detach };
}
