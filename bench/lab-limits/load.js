// Open-loop load. Each line on stdin, {perSecond, bytes}, starts the same seeded Poisson arrivals afresh.
// Each line on stdout is [when a request was due, milliseconds from then to its answer, whether it succeeded].
import { get } from "node:http";
import { createInterface } from "node:readline";
import { Random } from "../../dist/base/random.js";

const [host, port] = process.argv.slice(2);
const now = () => performance.timeOrigin + performance.now();
let timer;

function send(due, bytes) {
  const report = (ok) => console.log(JSON.stringify([due, now() - due, ok]));
  get({ host, port, path: `/${bytes}` }, (answer) =>
    answer.resume().on("end", () => report(answer.statusCode === 200)),
  ).on("error", () => report(false));
}

for await (const line of createInterface({ input: process.stdin })) {
  const { perSecond, bytes } = JSON.parse(line);
  const random = new Random(1);
  let due = now();
  const sendDue = () => {
    for (; due <= now(); due -= (Math.log(1 - random.next()) * 1000) / perSecond) send(due, bytes);
    timer = setTimeout(sendDue, due - now());
  };
  clearTimeout(timer);
  sendDue();
}
process.exit();
