import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { dirname } from "node:path";
import { codeOf } from "../../base/errors.js";
import { rest } from "../../base/rest.js";
import { SECOND } from "../../base/units.js";

/**
 * An update starts a node's new agent before it stops the old one. Only the one that listens on a socket measures and
 * enforces. A newcomer asks for that turn, and the old one then waits in case the newcomer goes away.
 */

/** `asked` aborts when a newcomer wants the turn. */
export type Turn = { asked: AbortSignal; release(): void };

/** How long one that has not asked leaves a free turn to one that has. */
const DEFERENCE = SECOND;

/** Resolves at once if nobody has the turn, and says whether it had to wait. */
async function awaitRelease(path: string, ask: boolean, signal: AbortSignal): Promise<boolean> {
  const socket = connect({ path, signal });
  try {
    await once(socket, "connect");
  } catch (error) {
    // An agent that was killed leaves its socket behind.
    if (codeOf(error) === "ECONNREFUSED") rmSync(path, { force: true });
    return false;
  }
  if (ask) socket.write("\n");
  await once(socket.resume(), "close").catch(() => {});
  return true;
}

async function claim(path: string): Promise<Turn | undefined> {
  const [asked, waiting] = [new AbortController(), new Set<Socket>()];
  const server = createServer((socket) => {
    waiting.add(socket);
    socket.on("data", () => asked.abort()).on("error", () => {});
    socket.on("close", () => waiting.delete(socket));
  });
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    await once(server.listen(path), "listening");
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE") return undefined;
    throw error;
  }
  return {
    asked: asked.signal,
    release() {
      server.close();
      for (const socket of waiting) socket.destroy();
    },
  };
}

/** Undefined if `signal` aborts first. */
export async function takeTurn(path: string, ask: boolean, signal: AbortSignal): Promise<Turn | undefined> {
  while (!signal.aborted) {
    // Spread out, so that two never find one dead socket together.
    if (!ask) await rest(DEFERENCE * (1 + Math.random()), signal);
    if ((await awaitRelease(path, ask, signal)) || signal.aborted) continue;
    const turn = await claim(path);
    if (turn) return turn;
    await rest(50, signal);
  }
  return undefined;
}
