import { once } from "node:events";
import { closeSync, openSync, rmSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { formatDuration, SECOND } from "../base/units.js";
import { type Fault, type Health, PARTS } from "./health.js";

/** How another process asks the daemon for its health. A socket needs no room on the disk, no port and no token. */

const DEADLINE = 15 * SECOND;
const answerSchema = z.array(z.object({ part: z.enum(PARTS), reason: z.string(), since: z.number() }));

/** A socket's path may have 107 bytes at most, so the data folder is named by a descriptor. */
const socketIn = (folder: number): string => `/proc/self/fd/${folder}/health.sock`;

/** The faults of the daemon that uses `dataDir`, or undefined if none does. */
export async function askDaemon(dataDir: string): Promise<Fault[] | undefined> {
  let folder: number | undefined;
  try {
    folder = openSync(dataDir, "r");
    return answerSchema.parse(await json(connect({ path: socketIn(folder), signal: AbortSignal.timeout(DEADLINE) })));
  } catch (error) {
    const code = codeOf(error);
    if (code === "ENOENT" || code === "ENOTDIR" || code === "ECONNREFUSED") return undefined;
    if (code === "EACCES")
      throw new UserError(`No permission to ask the daemon in ${dataDir} how it is. Run this as the daemon's user.`);
    const cause = code === "ABORT_ERR" ? `no answer came within ${formatDuration(DEADLINE)}` : messageOf(error);
    throw new UserError(`Cannot ask the daemon in ${dataDir} how it is: ${cause}. Restart it, if that lasts.`);
  } finally {
    if (folder !== undefined) closeSync(folder);
  }
}

/** Answers `askDaemon` until the process ends, and does not keep it alive. */
export class HealthSocket {
  private open: { dataDir: string; folder: number; server: Server } | undefined;

  constructor(private readonly health: Health) {
    process.once("exit", () => this.close());
  }

  async openIn(dataDir: string): Promise<void> {
    if (this.open?.dataDir === dataDir) return;
    this.close();
    if (await askDaemon(dataDir)) throw new UserError(`Another daemon uses ${dataDir}. Give each its own --data-dir.`);
    const folder = openSync(dataDir, "r");
    const server = createServer((socket) => {
      socket
        .unref()
        .on("error", () => {})
        .end(JSON.stringify(this.health.faults()));
    });
    this.open = { dataDir, folder, server };
    try {
      // A daemon that was killed leaves its socket behind.
      rmSync(socketIn(folder), { force: true });
      await once(server.listen(socketIn(folder)).unref(), "listening");
    } catch (error) {
      this.close();
      throw error;
    }
  }

  private close(): void {
    if (!this.open) return;
    this.open.server.close();
    closeSync(this.open.folder);
    this.open = undefined;
  }
}
