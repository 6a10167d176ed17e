// SQLite in WAL mode behind a port, with every commit synced. With `fill ROWS`, it makes the database.
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import Database from "better-sqlite3";

const database = new Database("/data/db.sqlite");
database.pragma("journal_mode = WAL");
database.pragma("synchronous = FULL");

if (process.argv[2] === "fill") {
  database.pragma("journal_mode = OFF");
  database.exec(`CREATE TABLE acks (n INTEGER PRIMARY KEY); CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance, filler);
    WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT ${Number(process.argv[3])})
    INSERT INTO accounts SELECT id, 0, randomblob(1000) FROM ids`);
} else if (process.argv[2] === "check") console.log(database.pragma("integrity_check", { simple: true }));
else {
  const commit = database.transaction((n, row) => {
    database.prepare("UPDATE accounts SET balance = ? WHERE id = ?").run(n, row);
    database.prepare("INSERT INTO acks VALUES (?)").run(n);
  });
  const acks = () => database.prepare("SELECT 'ack:' || n || ';' FROM acks").pluck().all().join("");
  createServer({ noDelay: true }, (socket) => {
    createInterface({ input: socket })
      .on("error", () => {})
      .on("line", (line) => {
        if (line === "list") return void socket.write(`${acks()}over;`);
        const [n, row] = line.split(" ").map(Number);
        commit(n, row);
        socket.write(`ack:${n};`);
      });
  }).listen(7000);
  process.on("SIGTERM", () => {
    database.close();
    process.exit(0);
  });
}
