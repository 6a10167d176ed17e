// Open-loop load that looks its host up for each request, and never retries.
// Each line on stdin, a list of {name, host, perSecond}, starts the same seeded Poisson arrivals afresh.
// Each line on stdout is {name, due, milliseconds, ok}, timed from when the request was due.
import { resolve4 } from "node:dns/promises";
import { once } from "node:events";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { Random } from "../../dist/base/random.js";

const PATIENCE = 10_000;
const now = () => performance.timeOrigin + performance.now();
const timers = [];

async function ask({ name, host }, choice) {
  const addresses = (await resolve4(host)).toSorted();
  const address = addresses[Math.floor(choice * addresses.length)];
  const request = get({ host: address, headers: { host: name }, agent: false, signal: AbortSignal.timeout(PATIENCE) });
  const [response] = await once(request, "response");
  await response.toArray();
  return response.statusCode === 200;
}

async function send(target, due, choice) {
  const ok = await ask(target, choice).catch(() => false);
  console.log(JSON.stringify({ name: target.name, due, milliseconds: now() - due, ok }));
}

function offer(target, index) {
  const random = new Random(index + 1);
  const gap = () => (-Math.log(1 - random.next()) * 1000) / target.perSecond;
  let due = now() + gap();
  const sendDue = () => {
    for (; due <= now(); due += gap()) void send(target, due, random.next());
    timers[index] = setTimeout(sendDue, due - now());
  };
  sendDue();
}

for await (const line of createInterface({ input: process.stdin })) {
  timers.splice(0).forEach(clearTimeout);
  JSON.parse(line).forEach(offer);
}
process.exit();
