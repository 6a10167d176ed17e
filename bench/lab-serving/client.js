// Open-loop load that looks its host up for each request, and never retries.
// Each line on stdin, a list of {name, host, perSecond}, starts the same seeded Poisson arrivals afresh.
// Each line on stdout is {name, due, milliseconds, ok}, timed from when the request was due.
// An empty list stops the arrivals, and is answered with {quiet: true} once every request has ended.
import { resolve4 } from "node:dns/promises";
import { once } from "node:events";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { Random } from "../../dist/base/random.js";

const PATIENCE = 10_000;
const now = () => performance.timeOrigin + performance.now();
const timers = [];
const pending = new Set();

async function ask({ name, host }, choice) {
  const addresses = (await resolve4(host)).toSorted();
  const address = addresses[Math.floor(choice * addresses.length)];
  const request = get({ host: address, headers: { host: name }, agent: false, signal: AbortSignal.timeout(PATIENCE) });
  const [response] = await once(request, "response");
  await response.toArray();
  return response.statusCode === 200;
}

async function send(target, due, choice) {
  const answer = ask(target, choice).catch(() => false);
  pending.add(answer);
  const ok = await answer;
  pending.delete(answer);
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
  const targets = JSON.parse(line);
  targets.forEach(offer);
  if (targets.length === 0) void Promise.all(pending).then(() => console.log(JSON.stringify({ quiet: true })));
}
process.exit();
