import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { Channel } from "../../../src/agent/channel.js";
import { packageFile } from "../../../src/base/files.js";
import { silentLog } from "../../../src/base/log.js";
import { createSecrets, loadServerSecrets } from "../../../src/config/secrets.js";
import { Intake } from "../../../src/control/intake.js";
import { startAgentServer } from "../../../src/server/agent-server.js";
import { seriesKey } from "../../../src/store/samples.js";
import { Store } from "../../../src/store/store.js";
import { scratchFolder } from "../../support/fake-host.js";

const SCRIPTS = readdirSync(packageFile("migrations")).toSorted();
const OLDER = SCRIPTS.slice(1).map((_, index) => index + 1);

const cpuOfWeb = (store) =>
  store
    .loadWindow({ from: 0, to: Infinity, percentile: 90, nodeIds: new Set(["n1"]) })
    .tasks.get(seriesKey("web", 1, ""))?.cpu;

function versionOf(path) {
  const database = new Sqlite(path);
  const version = database.pragma("user_version", { simple: true });
  database.close();
  return version;
}

/** A folder with a database of that version, in which web.1 has used half a core. */
function olderData(version, more = "") {
  const folder = scratchFolder();
  const path = join(folder, "swarmopt.db");
  const database = new Sqlite(path);
  for (const name of SCRIPTS.slice(0, version)) database.exec(readFileSync(packageFile(`migrations/${name}`), "utf8"));
  database.exec(`PRAGMA user_version = ${version}; PRAGMA journal_mode = WAL;
    INSERT INTO series VALUES (1, 'web', 1, '');
    INSERT INTO samples VALUES (1000, 'n1', 10, NULL, NULL, x'010000000000003f${"00".repeat(24)}'); ${more}`);
  database.close();
  return { folder, path };
}

test.each(OLDER)("version %i is backed up, and migrated with its data", async (version) => {
  const { folder, path } = olderData(version);
  expect(await Store.using(folder, "read", cpuOfWeb)).toBe(0.5);
  expect(readdirSync(folder)).toEqual(["swarmopt.db"]);
  expect(await Store.using(folder, "write", cpuOfWeb)).toBe(0.5);
  await Store.using(folder, "write", cpuOfWeb);
  expect([versionOf(path), versionOf(`${path}.backup`)]).toEqual([SCRIPTS.length, version]);
  copyFileSync(`${path}.backup`, path);
  expect(await Store.using(folder, "read", cpuOfWeb)).toBe(0.5);
});

test("a new database needs no backup", async () => {
  const folder = scratchFolder();
  await Store.using(folder, "write", cpuOfWeb);
  expect(readdirSync(folder)).toEqual(["swarmopt.db"]);
});

test("without a backup there is no migration", () => {
  const { folder, path } = olderData(1);
  mkdirSync(`${path}.backup`);
  expect(() => Store.open(folder, "write")).toThrow(/Cannot use .*backup/);
  expect(versionOf(path)).toBe(1);
});

test("a migration that fails half way changes nothing", () => {
  const { folder, path } = olderData(1, "CREATE TABLE outcomes (x)");
  expect(() => Store.open(folder, "write")).toThrow(/outcomes/);
  const database = new Sqlite(path);
  expect(database.prepare("SELECT name FROM sqlite_schema WHERE name = 'flows'").all()).toEqual([]);
  database.close();
  expect(versionOf(path)).toBe(1);
});

/** Only what the first release requires. Never add to it: agents of that release have nothing more to send. */
const FIRST_RELEASE = `{
  "version": 1, "nodeId": "n1", "sentAt": 10, "agentVersion": "0.1.0", "source": "docker-stats",
  "host": {"cpu": 2, "memory": 4096},
  "samples": [{"at": 10, "seconds": 10, "tasks": [{
    "taskId": "t", "service": "web", "slot": 1, "cpu": 0.25, "memory": 1, "throttled": 0,
    "diskRead": 0, "diskWrite": 0, "networkIn": 0, "networkOut": 0}]}],
  "containers": [{"taskId": "t", "service": "web", "healthCheck": false,
    "mounts": [{"type": "volume", "target": "/data", "readOnly": false, "shared": false}]}],
  "paths": [{"path": "/srv", "exists": false}]
}`;

test("the first release's report is taken, with the agents' token and with no other", async () => {
  const [folder, store] = [scratchFolder(), Store.inMemory()];
  const { spanToken } = await createSecrets(folder);
  const [secrets, intake, host] = [loadServerSecrets(folder, {}), new Intake(store, () => []), "127.0.0.1"];
  const onReport = (report) => intake.take(report);
  const server = await startAgentServer({ secrets, host, port: 0, log: silentLog, onReport });
  const channel = new Channel({ host, port: server.port });
  onTestFinished(() => (channel.close(), server.close()));
  const [token] = secrets.agentTokens;
  const send = (secret) => channel.send([{ ...token, secret }], async () => JSON.parse(FIRST_RELEASE));

  const [spans, spanSecret] = /^swarmopt-\S+-(\w+)$/m.exec(readFileSync(spanToken.path, "utf8"));
  for (const secret of ["", spans, spanSecret]) await expect(send(secret)).rejects.toThrow("agent token is wrong");
  expect(cpuOfWeb(store)).toBeUndefined();
  expect(await send(token.secret)).toEqual({ version: 1, paths: [] });
  expect(cpuOfWeb(store)).toBe(0.25);
});
