// Times the copier of `move --with-data` beside rsync, over loopback. COPIER picks among the cases: small, database,
// snapshot, many and huge. The last two measure memory and take minutes, so they run only when they are named.
// The short form leaves rsync out, so that it need not be installed.
import { execFileSync, fork, spawn } from "node:child_process";
import { createCipheriv } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, renameSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer } from "node:net";
import { IS_ROOT, removeTree, shell } from "../test/support/trees.js";

const MEGABITS_200 = 25e6;
const PAGE = 8192;
const seconds = (milliseconds) => (milliseconds / 1000).toFixed(2);
const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

/** Bytes that are the same in every run, and that do not compress. */
function noise(seed) {
  const cipher = createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16));
  const bytes = (length) => cipher.update(Buffer.alloc(length));
  return { bytes, below: (limit) => bytes(4).readUInt32LE() % limit };
}

async function timed(work) {
  const started = performance.now();
  const result = await work();
  return { ...result, milliseconds: performance.now() - started };
}

function startSide() {
  const child = fork(join(import.meta.dirname, "copier/side.js"));
  const ask = (order, options) =>
    new Promise((resolve, reject) => {
      const died = () => reject(new Error(`the copier ended during "${order}"`));
      child.once("exit", died).once("message", ({ answer }) => {
        child.off("exit", died);
        resolve(answer);
      });
      child.send([order, options]);
    });
  return { ask, stop: () => child.kill() };
}

async function copier(source, target, bytesPerSecond) {
  const [sender, receiver] = [startSide(), startSide()];
  const port = await receiver.ask("receive", { folder: target });
  await sender.ask("connect", { folder: source, port, bytesPerSecond });
  return {
    pass: () => sender.ask("pass", {}),
    last: async () => (await Promise.all([sender.ask("pass", { last: true }), receiver.ask("sealed")]))[0],
    peaks: () => Promise.all([sender.ask("peakBytes"), receiver.ask("peakBytes")]),
    stop: () => [sender, receiver].forEach((side) => side.stop()),
  };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

const rsync = (flags) => async (source, target, bytesPerSecond) => {
  const [config, port] = [`${target}.conf`, await freePort()];
  const owner = IS_ROOT ? "uid = 0\ngid = 0\n" : "";
  writeFileSync(config, `use chroot = no\nlog file = /dev/null\n${owner}[to]\npath = ${target}\nread only = no\n`);
  const words = ["--daemon", "--no-detach", "--address=127.0.0.1", `--port=${port}`, `--config=${config}`];
  const daemon = spawn("rsync", words, { stdio: "ignore" });
  const url = `rsync://127.0.0.1:${port}/`;
  shell("/", `for _ in {1..200}; do rsync ${url} &>/dev/null && exit; sleep 0.01; done; exit 1`);
  const limit = bytesPerSecond ? [`--bwlimit=${Math.round(bytesPerSecond / 1024)}`] : [];
  const pass = () => {
    const stats = execFileSync("rsync", [
      ...flags,
      ...limit,
      "--numeric-ids",
      "--delete",
      "--stats",
      `${source}/`,
      `${url}to/`,
    ]);
    return { sentBytes: Number(/Total bytes sent: ([\d,]+)/.exec(stats)[1].replaceAll(",", "")) };
  };
  const last = () => {
    const result = pass();
    shell(target, "sync -f .");
    return result;
  };
  return { pass, last, stop: () => daemon.kill() };
};

/** Runs the steps with one tool on a new target, checks the result with diff, and returns each pass's figures. */
async function measure(tool, source, steps, bytesPerSecond) {
  const target = mkdtempSync(`${source}-copy-`);
  shell(source, "sync -f .");
  const session = await tool(source, target, bytesPerSecond);
  try {
    const passes = [];
    for (const step of steps) {
      if (typeof step === "string") passes.push(await timed(session[step]));
      else await step();
    }
    shell("/", `diff -rq '${source}' '${target}'`);
    const milliseconds = passes.reduce((sum, pass) => sum + pass.milliseconds, 0);
    return { passes, milliseconds, peaks: await session.peaks?.(), target };
  } finally {
    session.stop();
  }
}

function makeSmallFiles(source, count, perFolder, filledEvery = 1) {
  const maxBytes = 4096;
  const random = noise(1);
  const pool = random.bytes(1 << 22);
  for (let i = 0; i < count; i++) {
    const folder = join(source, `folder-${Math.floor(i / perFolder)}`);
    if (i % perFolder === 0) mkdirSync(folder);
    const start = random.below(pool.length - maxBytes);
    writeFileSync(
      join(folder, `file-${i}.dat`),
      pool.subarray(start, start + (i % filledEvery === 0 ? random.below(maxBytes) : 0)),
    );
  }
}

async function small(source, short, log) {
  const count = short ? 200 : 200_000;
  makeSmallFiles(source, count, 200);
  // Files younger than two seconds are read again in each pass.
  if (!short) await sleep(2000);
  const plain = rsync(["-aHAXS"]);
  const runs = [
    ["rsync, two passes and sync", plain, ["pass", "last"]],
    ["copier, two live passes and the last", copier, ["pass", "pass", "last"]],
    ["rsync, one pass and sync", plain, ["last"]],
    ["copier, the last pass alone", copier, ["last"]],
  ].filter(([, tool]) => !short || tool === copier);
  const results = [];
  // The copies stay until the end, since ext4 is slow to reuse inodes that were just freed.
  for (const [name, tool, steps] of runs) {
    const result = await measure(tool, source, steps);
    log(name, ...result.passes.map((pass) => seconds(pass.milliseconds)), ...(result.peaks ?? []).map(megabytes));
    results.push({ name, ...result });
  }
  return {
    title: `Copying ${count.toLocaleString("en")} files of up to 4 kB`,
    columns: ["Tool", "Passes (s)", "In all (s)", "Times rsync's", "Peak memory of sender, receiver (MB)"],
    rows: results.map(({ name, passes, milliseconds, peaks }, index) => [
      name,
      passes.map((pass) => seconds(pass.milliseconds)).join(" + "),
      seconds(milliseconds),
      short ? undefined : (milliseconds / results[index - (index % 2)].milliseconds).toFixed(2),
      peaks?.map(megabytes).join(", "),
    ]),
  };
}

async function lastPasses(title, source, change, rivals) {
  const rows = [];
  for (const [name, tool] of [["copier", copier], ...rivals]) {
    // rsync takes a file of the same size and second for unchanged.
    const steps = [
      "pass",
      () => shell(source, "sync -f ."),
      change,
      () => shell(source, `find . -type f -exec touch -d @${1e9 + rows.length} {} +`),
      "last",
    ];
    const { passes, target } = await measure(tool, source, steps, MEGABITS_200);
    removeTree(target);
    rows.push([name, seconds(passes[0].milliseconds), seconds(passes[1].milliseconds), megabytes(passes[1].sentBytes)]);
  }
  return { title, columns: ["Tool", "First pass (s)", "Last pass (s)", "Sent in the last (MB)"], rows };
}

const COMPRESSING = ["rsync -z --inplace", rsync(["-aHAX", "-z", "--inplace", `--block-size=${PAGE}`])];

function database(source, short) {
  const [pagesAFile, changes] = short ? [100, 10] : [96_000, 8000];
  const random = noise(2);
  // As in pgbench's tables, most of a page is padding.
  const page = () => Buffer.concat([random.bytes(PAGE / 16), Buffer.alloc((15 * PAGE) / 16, " ")]);
  const files = [0, 1].map((index) => openSync(join(source, `table.${index}`), "w"));
  for (const file of files) for (let i = 0; i < pagesAFile; i++) writeSync(file, page());
  const change = () => {
    for (let i = 0; i < changes; i++) writeSync(files[i % 2], page(), 0, PAGE, PAGE * random.below(pagesAFile));
  };
  const title = `${changes} scattered pages rewritten in ${megabytes(2 * pagesAFile * PAGE)} MB, at 200 Mbit/s`;
  return lastPasses(title, source, change, short ? [] : [COMPRESSING]).finally(() =>
    files.forEach((file) => closeSync(file)),
  );
}

function snapshot(source, short) {
  const [size, changes] = short ? [1e6, 3] : [100e6, 300];
  const random = noise(3);
  const parts = Array.from({ length: changes }, () => random.bytes(Math.round(size / changes)));
  const save = () => {
    writeFileSync(
      join(source, "temp"),
      Buffer.concat(parts.flatMap((part) => [part, random.bytes(1 + random.below(100))])),
    );
    renameSync(join(source, "temp"), join(source, "dump"));
  };
  save();
  const title = `A file of ${megabytes(size)} MB replaced by one with ${changes} insertions, at 200 Mbit/s`;
  return lastPasses(title, source, save, short ? [] : [["rsync -z", rsync(["-aHAX", "-z"])]]);
}

async function many(source) {
  makeSmallFiles(source, 2_000_000, 500_000, 10);
  const { passes, peaks } = await measure(copier, source, ["pass", "last"]);
  return {
    title: "Memory at 2,000,000 files, 500,000 to a folder, nine in ten empty",
    columns: ["Files", "Peak of the sender (MB)", "Peak of the receiver (MB)"],
    rows: [[passes[1].files, ...peaks.map(megabytes)]],
  };
}

async function huge(source) {
  shell(source, "fallocate -l 20G data");
  const change = () => shell(source, "dd if=/dev/urandom of=data bs=1M seek=9000 count=500 conv=notrunc status=none");
  const { passes, peaks } = await measure(copier, source, ["pass", change, "last"]);
  return {
    title: "Memory at one file of 20 GiB",
    columns: ["Sent (MB)", "Peak of the sender (MB)", "Peak of the receiver (MB)"],
    rows: [[megabytes(passes[0].sentBytes + passes[1].sentBytes), ...peaks.map(megabytes)]],
  };
}

export async function run({ short, log, progress }) {
  const cases = { small, database, snapshot, many, huge };
  const tables = [];
  for (const name of (process.env.COPIER ?? "small,database,snapshot").split(",")) {
    const root = mkdtempSync(join(tmpdir(), "swarmopt-copier-"));
    try {
      mkdirSync(join(root, "source"));
      tables.push(await cases[name](join(root, "source"), short, log));
      progress(tables.at(-1));
    } finally {
      removeTree(root);
    }
  }
  return tables;
}
