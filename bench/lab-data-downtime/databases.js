import { readdirSync } from "node:fs";
import { join } from "node:path";

/** Shell commands that run in a container with this machine's programs and the volume at /data. Rows do not compress. */

const SQLITE = `${process.execPath} ${join(import.meta.dirname, "sqlite-server.js")}`;
const REDIS = "/usr/bin/redis-server --dir /data --protected-mode no --save ''";

export function databases(rows) {
  const bin = `/usr/lib/postgresql/${readdirSync("/usr/lib/postgresql").at(-1)}/bin`;
  const sql = `CREATE EXTENSION pgcrypto; CREATE TABLE acks (n int PRIMARY KEY); CREATE TABLE accounts AS SELECT id, 0 AS balance, gen_random_bytes(1000) AS filler FROM generate_series(1, ${rows}) AS id; ALTER TABLE accounts ADD PRIMARY KEY (id);`;
  return {
    postgres: {
      title: "Postgres",
      user: "postgres",
      // The official image stops it so too.
      signal: "SIGINT",
      fill: `${bin}/initdb --data-checksums --no-locale --no-sync -D /data/pg && echo 'host all all all trust' >>/data/pg/pg_hba.conf &&
        printf '%s\nVACUUM FREEZE;\n' "${sql}" | ${bin}/postgres --single -F -c wal_level=minimal -c max_wal_senders=0 -D /data/pg postgres`,
      serve: `exec ${bin}/postgres -D /data/pg -p 7000 -h '*' -k ''`,
      check: `${bin}/pg_checksums --check -D /data/pg`,
      clean: /Bad checksums: +0\b/,
    },
    sqlite: {
      title: "SQLite in WAL mode",
      fill: `${SQLITE} fill ${rows}`,
      serve: `exec ${SQLITE}`,
      check: `${SQLITE} check`,
      clean: /^ok$/,
    },
    redis: {
      title: "Redis, with every write synced",
      fill: `${REDIS} --port 7001 --rdbcompression no --daemonize yes && sleep 1 &&
        ${process.execPath} -e 'for (let i = 1; i <= ${rows}; i++) { const key = "key:" + i;
          fs.writeSync(1, Buffer.concat([Buffer.from("*3\\r\\n$3\\r\\nSET\\r\\n$" + key.length + "\\r\\n" + key + "\\r\\n$1100\\r\\n"), crypto.randomBytes(1100), Buffer.from("\\r\\n")])) }' | /usr/bin/redis-cli -p 7001 --pipe &&
        /usr/bin/redis-cli -p 7001 config set appendonly yes &&
        until /usr/bin/redis-cli -p 7001 info persistence | grep -q aof_rewrite_in_progress:0; do sleep 0.2; done; /usr/bin/redis-cli -p 7001 shutdown; sleep 1`,
      serve: `exec ${REDIS} --port 7000 --appendonly yes --appendfsync always`,
      check: "/usr/bin/redis-check-aof /data/appendonlydir/appendonly.aof.manifest",
      clean: /All AOF files and manifest are valid/,
    },
  };
}
