// Calls over TCP, a line of JSON each: HTTP would cost the emulated machine more than the work that is asked for.
import { once } from "node:events";
import { createConnection } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export function onLines(input, take) {
  createInterface({ input }).on("line", (line) => take(JSON.parse(line)));
}

export async function reach(port) {
  for (const deadline = Date.now() + 300_000; ; await sleep(1000)) {
    const socket = createConnection({ host: "127.0.0.1", port, noDelay: true });
    try {
      await once(socket, "connect");
      return socket;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Resolves to a function that makes a call and resolves to its answer. */
export async function connect(port) {
  const [socket, open] = [await reach(port), new Map()];
  let count = 0;
  onLines(socket, (answer) => {
    open.get(answer.id)(answer);
    open.delete(answer.id);
  });
  return (work) =>
    new Promise((resolve) => {
      open.set(++count, resolve);
      socket.write(`${JSON.stringify({ id: count, work })}\n`);
    });
}
