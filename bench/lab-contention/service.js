// A web service, which passes each request to the next of its workers, or one worker, which computes. One thread each.
import { createServer } from "node:net";
import { connect, onLines } from "./wire.js";

const [port, workerCount] = process.argv.slice(2).map(Number);
const workers = await Promise.all(Array.from({ length: workerCount }, (_, index) => connect(port + 1 + index)));
let turn = 0;

function compute(milliseconds) {
  const start = process.cpuUsage();
  for (let used = 0; used < 1000 * milliseconds;) {
    for (let round = 0; round < 20_000; round++) turn = (Math.imul(turn, 1103515245) + 12345) | 0;
    const { user, system } = process.cpuUsage(start);
    used = user + system;
  }
}

createServer({ noDelay: true }, (socket) =>
  onLines(socket, async ({ id, work }) => {
    const start = performance.now();
    if (workerCount > 0) await workers[turn++ % workerCount](work);
    else compute(work);
    socket.write(`${JSON.stringify({ id, inner: performance.now() - start })}\n`);
  }),
).listen(port + Number(process.env.SLOT ?? 0));
