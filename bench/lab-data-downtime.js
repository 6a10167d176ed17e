// Moves three real databases under 100 commits a second over a link of 200 Mbit/s, in three ways. Needs root, and
// Debian's postgresql, redis-server and rsync. ONLY=postgres runs one of them.
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { swarmoptOn, volumeFolder } from "../test/support/lab-data.js";
import { finished, IMAGE, startLab, waitFor } from "../test/support/lab.js";
import { importNodeImage } from "../test/support/node-image.js";
import { databases } from "./lab-data-downtime/databases.js";
import { METHODS, stop } from "./lab-data-downtime/methods.js";

const PROJECT = join(import.meta.dirname, "..");
const CLIENT = join(import.meta.dirname, "lab-data-downtime/client.js");
const FOLDERS = [
  "/usr",
  "/lib",
  "/lib64",
  "/etc/passwd",
  PROJECT,
  realpathSync(join(PROJECT, "node_modules")),
  dirname(process.execPath),
];
const MOUNTS = [
  "--mount=source=db,target=/data",
  "--mount=type=tmpfs,target=/tmp",
  ...[...new Set(FOLDERS)].map((path) => `--mount=type=bind,source=${path},target=${path},readonly`),
];
const seconds = (milliseconds) => (milliseconds === undefined ? undefined : `${(milliseconds / 1000).toFixed(1)} s`);
const acksIn = (stdout) =>
  stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => line.split(" ").map(Number));

function removeVolume(lab, n) {
  return waitFor("a volume to go", () =>
    lab.docker(n, "container", "prune", "--force").then(() => lab.docker(n, "volume", "rm", "db")),
  );
}

async function timeMove(lab, dialect, method, [from, to], first) {
  const client = (mode) =>
    lab.spawnOn(1, process.execPath, [CLIENT, dialect, mode, lab.address(from), lab.address(to)]);
  const writer = client(String(first));
  const ended = finished(writer);
  const nextAck = () => new Promise((resolve) => writer.stdout.once("data", resolve));
  await nextAck();
  await sleep(2000);
  const began = Date.now();
  const told = await method(lab, from, to).catch((error) => (writer.stop(), Promise.reject(error)));
  await nextAck();
  const took = Date.now() - began;
  await sleep(2000);
  writer.stop();
  const acks = acksIn((await ended).stdout);
  const kept = new Set(acksIn((await finished(client("list"))).stdout).map(([n]) => n));
  const down = acks.reduce((most, [, at], index) => Math.max(most, at - (acks[index - 1]?.[1] ?? at)), 0);
  const rate = (1000 * acks.length) / (acks.at(-1)[1] - acks[0][1] - down);
  return { down, took, rate, acknowledged: acks.length, lost: acks.filter(([n]) => !kept.has(n)).length, ...told };
}

async function compare(lab, dialect, { title, user = "0", signal = "SIGTERM", fill, serve, check, clean }, log) {
  const inContainer = (n, script, as = user) =>
    lab.docker(n, "run", "--rm", "--network=host", `--user=${as}`, ...MOUNTS, IMAGE, "sh", "-c", script);
  const uid = await inContainer(2, `chown ${user} /data; id -u ${user} || echo 0`, "0");
  await inContainer(2, fill, uid);
  await lab.script("exec", 2, "sync", "-f", volumeFolder(lab, 2, "db"));
  const flags = [
    "--name=db",
    "--network=host",
    `--user=${uid}`,
    `--stop-signal=${signal}`,
    "--stop-grace-period=50s",
    "--constraint=node.hostname==node2",
  ];
  await lab.docker(1, "service", "create", "-d", "--no-resolve-image", ...flags, ...MOUNTS, IMAGE, "sh", "-c", serve);
  const results = [];
  for (const [name, method] of Object.entries(METHODS)) {
    const route = results.length % 2 === 0 ? [2, 3] : [3, 2];
    results.push({ name, ...(await timeMove(lab, dialect, method, route, 1 + 1e6 * results.length)) });
    log(title, JSON.stringify(results.at(-1)));
    if (name !== "swarmopt") await removeVolume(lab, route[0]);
  }
  await stop(lab, 3);
  const checked = await inContainer(3, check, uid).catch(({ message }) => message);
  await lab.docker(1, "service", "rm", "db");
  await swarmoptOn(lab, 1, "data", "release", "--yes");
  await removeVolume(lab, 3);
  return { title, results, isClean: clean.test(checked) || log(checked) };
}

export async function run({ short, log }) {
  const lab = await startLab({ name: "swarmopt-downtime" });
  try {
    await importNodeImage(lab);
    for (const n of [2, 3])
      await lab.script("exec", n, ..."tc qdisc add dev eth0 root tbf rate 200mbit burst 256kb latency 20ms".split(" "));
    const compared = [];
    for (const [dialect, database] of Object.entries(databases(short ? 10_000 : 1_050_000)))
      if ((process.env.ONLY ?? dialect).includes(dialect)) compared.push(await compare(lab, dialect, database, log));
    if (compared.some(({ results, isClean }) => !isClean || results.at(-1).lost > 0)) process.exitCode = 1;
    const rows = compared.flatMap(({ title, results }) =>
      results.map(({ name, down, took, lost, acknowledged, rate, foreseen }) => [
        `${title}, ${(results.at(-1).bytes / 1e9).toFixed(2)} GB`,
        name,
        seconds(down),
        (down / results[0].down).toFixed(2),
        seconds(foreseen),
        seconds(took),
        rate.toFixed(0),
        `${lost} of ${acknowledged}`,
      ]),
    );
    const columns = [
      "Database",
      "Method",
      "Down",
      "Against `tar`",
      "Foreseen",
      "Whole move",
      "Commits a second",
      "Commits lost",
    ];
    const notes = compared.map(
      ({ title, isClean }) => `${title}: its own check after the last move is ${isClean ? "clean" : "NOT CLEAN"}.`,
    );
    return [{ title: "Downtime of a move with data", columns, rows, notes }];
  } finally {
    await lab.down();
  }
}
