// Two clients for each port: one makes a connection for each request, and one keeps its connections alive. Each calls
// every host, with one request under way to each, and never retries. A line on stdout says that all have been answered,
// and counting starts there. Each failure is named on stderr. When stdin ends, the counts follow as JSON.
import { once } from "node:events";
import { Agent, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const { hosts, ports } = JSON.parse(process.argv[2]);
const PATIENCE = 10_000;
const MOST_PAUSE = 400;

let isCounting = false;
let isOver = false;

/** The cause of failure, if any. */
async function ask(host, port, agent, count) {
  try {
    const request = get({ host, port, agent, signal: AbortSignal.timeout(PATIENCE) });
    const [response] = await once(request, "response");
    if (isCounting && request.reusedSocket) count.reused++;
    const body = Buffer.concat(await response.toArray()).toString();
    return response.statusCode === 200 && body === "ok" ? undefined : `status ${response.statusCode}`;
  } catch (error) {
    return error.code ?? error.message;
  }
}

async function call(host, count, answered) {
  const agent = count.keepAlive && new Agent({ keepAlive: true });
  while (!isOver) {
    const counts = isCounting;
    const cause = await ask(host, count.port, agent, count);
    if (cause === undefined) answered();
    if (counts) count.requests++;
    if (counts && cause !== undefined) {
      count.failures.push(cause);
      console.error(`${cause} from ${host}:${count.port}, ${count.keepAlive ? "keep-alive" : "new connection"}`);
    }
    await sleep(Math.random() * MOST_PAUSE);
  }
}

const counts = ports.flatMap((port) =>
  [false, true].map((keepAlive) => ({ port, keepAlive, requests: 0, reused: 0, failures: [] })),
);
const calls = [];
await Promise.all(
  counts.flatMap((count) => hosts.map((host) => new Promise((answered) => calls.push(call(host, count, answered))))),
);
isCounting = true;
console.log("counting");
await once(process.stdin.resume(), "end");
isOver = true;
await Promise.all(calls);
process.stdout.write(JSON.stringify(counts), () => process.exit());
