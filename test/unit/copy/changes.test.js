import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeTree, shell, treeDifferences } from "../../support/trees.js";
import { connect, makeFolders } from "./session.js";

const SEEDS = Number(process.env.COPIER_SEEDS ?? 3);
const SECRET = "not to be copied";

/** Changes a folder as a careless service might. Few names make them collide, and what cannot be done is skipped. */
function mutator(seed, { source, outside }) {
  let state = seed * 2654435761;
  const below = (limit) => Math.floor(((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
  const pick = (choices) => choices[below(choices.length)];
  const pool = Buffer.from(Uint8Array.from({ length: 1 << 21 }, () => below(256)));
  const size = () => below(pick([10, 9000, 300_000, 1_500_000]));
  const bytes = (length) => (below(5) === 0 ? Buffer.alloc(length) : pool.subarray(below(500_000)).subarray(0, length));
  const isA = (path, kind) => fs.lstatSync(path, { throwIfNoEntry: false })?.[kind]();
  const anyPath = () => {
    let path = source;
    do path = join(path, pick(["a", "a.b", "b", "c", "d"]));
    while (isA(path, "isDirectory") && below(6) > 0);
    return path;
  };
  const cleared = (path) => (fs.rmSync(path, { recursive: true, force: true }), path);
  const ofFile = (change) => (path) =>
    isA(path, "isFile") ? change(path) : fs.writeFileSync(cleared(path), bytes(size()));
  const overwrite = ofFile((path) => {
    const file = fs.openSync(path, "r+");
    const data = bytes(below(20_000));
    fs.writeSync(file, data, 0, data.length, size());
    fs.closeSync(file);
  });
  const changes = [
    ...Array(4).fill(overwrite),
    ofFile((path) => fs.appendFileSync(path, bytes(size()))),
    ofFile((path) => fs.truncateSync(path, pick([size(), size(), 18e6]))),
    ofFile((path) => fs.chmodSync(path, 0o600 | below(0o10000))),
    ofFile((path) => fs.linkSync(path, cleared(anyPath()))),
    ofFile((path) => {
      const [data, cut] = [fs.readFileSync(path).subarray(0, 2e6), size()];
      fs.writeFileSync(`${path}.new`, Buffer.concat([data.subarray(0, cut), bytes(below(99)), data.subarray(cut)]));
      fs.renameSync(`${path}.new`, path);
    }),
    (path) => fs.mkdirSync(cleared(path)),
    (path) => fs.mkdirSync(path),
    (path) => fs.symlinkSync(pick([outside, join(outside, "a"), "..", "a"]), cleared(path)),
    (path) => fs.renameSync(path, anyPath()),
    cleared,
  ];
  const mutate = () => {
    try {
      pick(changes)(anyPath());
    } catch (error) {
      if (!error.syscall) throw error;
    }
  };
  return { mutate, below };
}

/** Makes the copier take every file for older than it is, so that it skips those with the same stamp. */
function ageFiles(milliseconds = 61_000) {
  const now = Date.now;
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + (isSendersClock() ? milliseconds : 0));
  onTestFinished(() => spy.mockRestore());
}
const isSendersClock = () => new Error().stack.includes("establishTrust");

test.each(Array.from({ length: SEEDS }, (_, index) => index + 1))(
  "changes between and during passes all arrive, and links lead nowhere (seed %i)",
  async (seed) => {
    const folders = makeFolders();
    shell(folders.outside, `for name in a a.b b c d; do echo '${SECRET}' > $name; done`);
    const outside = describeTree(folders.outside);
    const { mutate, below } = mutator(seed, folders);
    // Files count as settled after 20 ms, which is still more than a tick of the clock.
    ageFiles(1980);
    const { sender, finish } = await connect(folders);
    for (let pass = 0; pass < 4; pass++) {
      for (let i = pass === 0 ? 60 : below(25); i > 0; i--) mutate();
      const stop = new AbortController();
      let turnsLeft = below(2) === 0 ? below(40) : Infinity;
      const during = setInterval(() => {
        if (below(3) === 0) mutate();
        if (turnsLeft-- === 0) stop.abort();
      }, 1);
      await sender.pass({ signal: stop.signal }).finally(() => clearInterval(during));
      expect(shell(folders.target, `grep -rlF '${SECRET}' . || true`)).toBe("");
    }
    await finish();
    expect(treeDifferences(folders.source, folders.target)).toEqual([]);
    expect(treeDifferences(outside, folders.outside)).toEqual([]);
  },
);

test("an old file is skipped until it is written, even if its size and time are put back", async () => {
  const folders = makeFolders();
  shell(folders.source, "seq 99999 > large; echo one > small; echo same > kept; touch -d @1000 *");
  ageFiles();
  const { sender, finish } = await connect(folders);
  await sender.pass();
  shell(
    folders.source,
    "echo two > small; printf X | dd of=large conv=notrunc status=none; touch -d @1000 large small",
  );
  await finish();
  expect(treeDifferences(folders.source, folders.target)).toEqual([]);
});

// Perl comes with every Debian. It maps the file by a raw call, and read() then stores each byte from stdin in the map.
const MMAP_CALL = { x64: 9, arm64: 222 }[process.arch];
const MAPPED_WRITER = `
  open(my $file, "+<", $ARGV[0]) or die; $| = 1;
  my $address = syscall(${MMAP_CALL}, 0, 4096, 3, 1, fileno($file), 0);
  print "mapped\\n";
  print "stored\\n" while syscall(${process.arch === "x64" ? 0 : 63}, 0, $address, 1) == 1;`;

async function mapFile(path) {
  const child = spawn("perl", ["-e", MAPPED_WRITER, path]);
  onTestFinished(() => child.kill());
  await once(child.stdout, "data");
  return (byte) => (child.stdin.write(byte), once(child.stdout, "data"));
}

test.skipIf(!MMAP_CALL).each([
  ["a disk", tmpdir()],
  ["tmpfs, where syncing does not help", "/dev/shm"],
])("a write through mmap to a dirty page arrives from %s", async (_, parent) => {
  // On one file system, the target's sync would do the work of the source's.
  const folders = { source: makeFolders(parent).source, target: makeFolders("/dev/shm").target };
  const path = join(folders.source, "mapped");
  shell(folders.source, "seq 99999 > mapped");
  const store = await mapFile(path);
  await store("A");
  // The trap is real: a later write to the same page leaves no trace in the times, unless the machine syncs just then.
  const changeTime = () => fs.statSync(path, { bigint: true }).ctimeNs;
  await expect
    .poll(async () => {
      const before = changeTime();
      await new Promise((resolve) => setTimeout(resolve, 15));
      await store("B");
      return changeTime() === before;
    })
    .toBe(true);

  ageFiles();
  const { sender, finish } = await connect(folders);
  await sender.pass();
  await store("C");
  await finish();
  expect(fs.readFileSync(join(folders.target, "mapped"), "latin1")[0]).toBe("C");
});
