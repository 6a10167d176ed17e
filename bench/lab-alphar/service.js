// One service on one thread. A line from a caller holds a call as the simulator describes it, which it carries out.
// With promises, Node would compute every call that it has read before it answered the first.
import { constants, openSync, write } from "node:fs";
import { createServer } from "node:net";
import { spin } from "../lab-serving/spin.js";
import { connect, now, onLines } from "./wire.js";

const { name, speed, ports } = JSON.parse(process.argv[2]);
const file = openSync("/tmp/journal", constants.O_CREAT | constants.O_WRONLY | constants.O_DIRECT);
// Direct I/O needs a buffer that starts on a page, as WebAssembly's memory does.
const block = new Uint8Array(new WebAssembly.Memory({ initial: 4 }).buffer).fill(1);
const peers = {};
const ask = (call, onAnswer) => (peers[call.service] ??= connect(ports[call.service]))(call, onAnswer);

function callOthers({ calls = [], parallel }, onDone) {
  if (calls.length === 0) return onDone();
  let answered = 0;
  const take = () => {
    if (++answered === calls.length) onDone();
    else if (!parallel) ask(calls[answered], take);
  };
  for (const call of parallel ? calls : calls.slice(0, 1)) ask(call, take);
}

function serve(call, onDone) {
  spin(call.cpu * speed);
  if (!call.diskBytes) return callOthers(call, onDone);
  write(file, block, 0, call.diskBytes, 0, (error) => {
    if (error) throw error;
    callOthers(call, onDone);
  });
}

createServer({ noDelay: true }, (socket) =>
  onLines(socket, ({ id, call }) => serve(call, () => socket.write(`${JSON.stringify({ id, endedAt: now() })}\n`))),
).listen(ports[name], "127.0.0.1");
