import { createConnection } from "node:net";
import { createInterface } from "node:readline";

/** Milliseconds, by a clock that all processes share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

export function onLines(input, take) {
  createInterface({ input }).on("line", (line) => take(JSON.parse(line)));
}

/** A function that sends a call, and tells when it ended. */
export function connect(port) {
  const socket = createConnection({ host: "127.0.0.1", port, noDelay: true });
  const open = new Map();
  let count = 0;
  onLines(socket, ({ id, endedAt }) => {
    open.get(id)(endedAt);
    open.delete(id);
  });
  return (call, onAnswer) => {
    open.set(++count, onAnswer);
    socket.write(`${JSON.stringify({ id: count, call })}\n`);
  };
}
