// Open-loop Poisson load. For each line {port, call, perSecond, length} it prints each request's start and time.
// A time ends where the service answers, so that this program's own wait for a CPU is not in it.
import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../../dist/base/random.js";
import { connect, now, onLines } from "./wire.js";

const random = new Random(1);
let ask;

onLines(process.stdin, async ({ port, call, perSecond, length }) => {
  ask ??= connect(port);
  const start = now();
  const answers = [];
  for (let due = start, end = due + length; due < end; due -= (1000 * Math.log(1 - random.next())) / perSecond) {
    if (due > now()) await sleep(due - now());
    const sentAt = now();
    const answer = new Promise((resolve) => ask(call, resolve));
    answers.push(answer.then((endedAt) => ({ at: sentAt - start, time: endedAt - sentAt })));
  }
  console.log(JSON.stringify(await Promise.all(answers)));
});
