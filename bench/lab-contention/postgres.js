// This machine's Postgres, packed for the emulated one, and as much of a client as the benchmark needs.
import { execFileSync } from "node:child_process";
import { appendFileSync, chownSync, cpSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DATABASE } from "./plan.js";
import { reach } from "./wire.js";

/** The emulated machine has its own. */
const C_LIBRARY = /^(ld-|lib(c|m|dl|rt|pthread|resolv)\.so)/;

export function packPostgres(job) {
  const version = readdirSync("/usr/lib/postgresql").at(-1);
  const [bin, data] = [`/usr/lib/postgresql/${version}/bin`, join(job, "pg/data")];
  for (const path of [`${bin}/postgres`, `/usr/share/postgresql/${version}`])
    cpSync(path, join(job, "pg", path), {
      recursive: true,
      dereference: true,
      filter: (from) => !/man|tsearch/.test(from),
    });
  mkdirSync(join(job, "pg", bin, "../lib"));
  for (const path of execFileSync("ldd", [`${bin}/postgres`], { encoding: "utf8" }).match(/\/\S+/g))
    if (!C_LIBRARY.test(basename(path))) cpSync(realpathSync(path), join(job, "pg/lib", basename(path)));

  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "postgres"])));
  mkdirSync(data);
  chownSync(data, uid, gid);
  const asOwner = { uid, gid, cwd: data, env: { TZ: "GMT" } };
  execFileSync(`${bin}/initdb`, ["-D", data, "-A", "trust", "-U", "postgres", "--no-locale", "--no-sync"], asOwner);
  const input = `CREATE TABLE accounts (id int PRIMARY KEY, balance int);
INSERT INTO accounts SELECT generate_series(1, ${DATABASE.rows}), 0;\n`;
  execFileSync(`${bin}/postgres`, ["--single", "-D", data, "postgres"], { ...asOwner, input });
  // Its own chores would fall on one setting and not another.
  appendFileSync(join(data, "postgresql.conf"), "autovacuum = off\ncheckpoint_timeout = 1h\njit = off\n");
  return { program: `/job/pg${bin}/postgres`, user: `${uid}:${gid}` };
}

function message(type, body) {
  const length = Buffer.alloc(4);
  length.writeInt32BE(4 + body.length);
  return Buffer.concat([Buffer.from(type), length, Buffer.from(body, "latin1")]);
}

/** Each exchange ends with ReadyForQuery. */
async function session() {
  const socket = await reach(DATABASE.port);
  const waiting = [];
  let rest = Buffer.alloc(0);
  socket.on("data", (chunk) => {
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= 5 && rest.length > rest.readInt32BE(1)) {
      const [type, end] = [String.fromCharCode(rest[0]), 1 + rest.readInt32BE(1)];
      if (type === "E") waiting.shift().reject(new Error(rest.toString("latin1", 5, end)));
      if (type === "Z") waiting.shift()?.resolve({});
      rest = rest.subarray(end);
    }
  });
  const send = (type, body) =>
    new Promise((resolve, reject) => {
      waiting.push({ resolve, reject });
      socket.write(message(type, body));
    });
  await send("", "\0\x03\0\0user\0postgres\0\0");
  return (sql) => send("Q", `${sql}\0`);
}

/** Resolves to a function that commits one update. */
export async function connectPostgres() {
  const sessions = [];
  while (sessions.length < DATABASE.connections)
    await session().then(
      (opened) => sessions.push(opened),
      (error) => (error.message.includes("starting up") ? sleep(1000) : Promise.reject(error)),
    );
  let turn = 0;
  return () =>
    sessions[turn++ % sessions.length](
      `UPDATE accounts SET balance = balance + 1 WHERE id = ${1 + (turn % DATABASE.rows)}`,
    );
}
