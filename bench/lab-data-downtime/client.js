// Commits 100 numbered writes a second to whichever address answers. It prints each acknowledged number with its time.
// With `list`, it prints the numbers that the server has.
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const [dialect, mode, ...hosts] = process.argv.slice(2);
const ROWS = 1_000_000;
const row = () => 1 + Math.floor(Math.random() * ROWS);

function framed(type, text) {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(4 + text.length);
  return Buffer.concat([Buffer.from(type), length, Buffer.from(text, "latin1")]);
}

/** Every server answers a write with `ack:N;` somewhere in its reply, and only once it is on disk. */
const DIALECTS = {
  postgres: {
    hello: framed("", "\0\x03\0\0user\0postgres\0\0"),
    // The reply to the second query comes after the commit of the first.
    write: (n) =>
      Buffer.concat([
        framed("Q", `UPDATE accounts SET balance = ${n} WHERE id = ${row()}; INSERT INTO acks VALUES (${n})\0`),
        framed("Q", `SELECT 'ack:' || n || ';' FROM acks WHERE n = ${n}\0`),
      ]),
    list: framed("Q", "SELECT string_agg('ack:' || n || ';', '') || 'over;' FROM acks\0"),
  },
  redis: {
    write: (n) =>
      `EVAL "redis.call('setrange', 'key:${row()}', 0, '${n}') redis.call('append', 'acks', 'ack:${n};') return 'ack:${n};'" 0\r\n`,
    list: "GET acks\r\nECHO over;\r\n",
  },
  sqlite: { write: (n) => `${n} ${row()}\n`, list: "list\n" },
};
const { hello = "", write, list } = DIALECTS[dialect];

let socket;
async function stayConnected() {
  for (let attempt = 0; ; attempt++) {
    const next = connect({ host: hosts[attempt % hosts.length], port: 7000, noDelay: true });
    let unread = "";
    next.on("connect", () => {
      (socket = next).write(hello);
      if (mode === "list") next.write(list);
    });
    next.setEncoding("latin1").on("data", (text) => {
      const pieces = (unread + text).split(";");
      unread = pieces.pop();
      // A server that is not ready says so, and would otherwise be left a backlog.
      if (/LOADING|ERR/.test(text)) return void next.destroy();
      for (const piece of pieces) {
        if (piece.endsWith("over")) return void process.stdout.write("", () => process.exit(0));
        const number = /ack:(\d+)$/.exec(piece)?.[1];
        if (number) console.log(number, Date.now());
      }
    });
    await new Promise((resolve) => next.on("error", () => {}).on("close", resolve));
    socket = undefined;
    await sleep(10);
  }
}

void stayConnected();
if (mode !== "list")
  for (let n = Number(mode), due = performance.now(); ; n++) {
    await sleep(Math.max(0, (due += 10) - performance.now()));
    socket?.write(write(n));
  }
