import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { HAS_ACL, HAS_ATTR, makeAwkwardTree, shell, treeDifferences } from "../../support/trees.js";
import { connect, makeFolders } from "./session.js";

const MB = 1 << 20;

test("an awkward tree arrives unchanged, though the source is renamed between passes", async () => {
  const { source, target, root } = makeFolders();
  makeAwkwardTree(source);
  const { sender, finish } = await connect({ source, target });
  const first = await sender.pass();
  renameSync(source, join(root, "closed"));
  shell(root, "mkdir source; echo stranger > source/a");
  const last = await finish();

  expect(treeDifferences(join(root, "closed"), target)).toEqual([]);
  expect(last).toMatchObject({
    files: first.files,
    bytes: first.bytes,
    digest: expect.stringMatching(/^[0-9a-f]{64}$/),
  });
  expect(last.sentBytes).toBeLessThan(first.sentBytes / 100);
  const blocks = (folder) => ["sparse", "sparse-small", "all-hole"].map((name) => statSync(join(folder, name)).blocks);
  expect(blocks(target)).toEqual(blocks(join(root, "closed")));
  await expect(sender.pass()).rejects.toThrow("The copy has ended.");
});

test("each of several folders goes to its own, and a socket stays behind", async () => {
  const { source, target } = makeFolders();
  const names = Array.from({ length: 11 }, (_, index) => `v${index}`);
  shell(source, `for name in ${names.join(" ")}; do mkdir $name ../target/$name; echo $name > $name/file; done`);
  const server = createServer().listen(join(source, "v0/socket"));
  onTestFinished(() => server.close());
  await once(server, "listening");
  const inside = (folder) => names.map((name) => join(folder, name));
  const { sender, finish } = await connect({ source: inside(source), target: inside(target) });
  await sender.pass();
  shell(source, "rm v2/file v10/file");
  await finish();

  shell(source, "touch -r . ../target");
  expect(treeDifferences(source, target)).toEqual([]);
  expect(existsSync(join(target, "v0/socket"))).toBe(false);
});

test("a terabyte of holes is neither read nor written", async () => {
  const folders = makeFolders();
  const poke = (text, page) => `echo ${text} | dd of=disk bs=4096 seek=${page} conv=notrunc status=none`;
  shell(folders.source, `truncate -s 1T disk; ${poke("early", 3)}; ${poke("late", 200_000_000)}`);
  const { sender, finish } = await connect(folders);
  await sender.pass();
  shell(folders.source, `fallocate --punch-hole -o 0 -l 1M disk; ${poke("new", 100_000_000)}`);
  await finish();

  const page = (number) => shell(folders.target, `dd if=disk bs=4096 skip=${number} count=1 status=none | tr -d '\\0'`);
  expect([3, 100_000_000, 200_000_000].map(page)).toEqual(["", "new\n", "late\n"]);
  expect(statSync(join(folders.target, "disk")).size).toBe(2 ** 40);
  expect(statSync(join(folders.target, "disk")).blocks).toBeLessThan(100);
});

test.skipIf(!HAS_ATTR)("attributes that are changed or removed between passes follow", async () => {
  const folders = makeFolders();
  shell(folders.source, "seq 99999 | tee a b > c; echo x > d; mkdir e; setfattr -n user.x -v 1 a b d e .");
  const { sender, finish } = await connect(folders);
  await sender.pass();
  shell(folders.source, "setfattr -x user.x a d e .; setfattr -n user.x -v 2 b c");
  await finish();
  expect(treeDifferences(folders.source, folders.target)).toEqual([]);
});

test.skipIf(!HAS_ACL)("ACLs that the target's top folder inherited do not spread", async () => {
  const folders = makeFolders();
  shell(folders.root, "setfacl -m u:1234:rwx,d:u:1234:rwx target; mkdir source/a; echo x > source/a/b");
  await (await connect(folders)).finish();
  expect(treeDifferences(folders.source, folders.target)).toEqual([]);
});

describe("what travels", () => {
  async function lastPassAfter(change) {
    const folders = makeFolders();
    const data = randomBytes(4 * MB);
    writeFileSync(join(folders.source, "data"), data);
    const { sender, finish } = await connect(folders);
    await sender.pass();
    change(folders.source, data);
    const { sentBytes } = await finish();
    expect(readFileSync(join(folders.target, "data")).equals(readFileSync(join(folders.source, "data")))).toBe(true);
    return sentBytes;
  }

  test("of a file with rewritten pages is those pages", async () => {
    const script =
      "for page in 0 77 300 511; do dd if=/dev/urandom of=data bs=8k seek=$page count=1 conv=notrunc status=none; done";
    expect(await lastPassAfter((source) => shell(source, script))).toBeLessThan(5 * 8192);
  });

  test("of a file replaced by a shifted one is little", async () => {
    const sentBytes = await lastPassAfter((source, data) => {
      writeFileSync(
        join(source, "temp"),
        Buffer.concat([randomBytes(5), data.subarray(0, MB), data.subarray(MB + 999)]),
      );
      renameSync(join(source, "temp"), join(source, "data"));
    });
    expect(sentBytes).toBeLessThan(0.03 * 4 * MB);
  });

  test("is held to the rate, and compressed", async () => {
    const folders = makeFolders();
    writeFileSync(join(folders.source, "noise"), randomBytes(MB));
    writeFileSync(join(folders.source, "text"), Buffer.alloc(4 * MB, "some text "));
    const reports = [];
    const { finish } = await connect(folders, { bytesPerSecond: 4 * MB, onProgress: (report) => reports.push(report) });
    const { sentBytes, milliseconds } = await finish();
    expect(sentBytes).toBeLessThan(1.5 * MB);
    expect(milliseconds).toBeGreaterThan((1000 * sentBytes) / (4 * MB) - 25);
    expect(reports.at(-1)).toEqual({ doneBytes: 5 * MB, totalBytes: 5 * MB, sentBytes });
  });
});

test("a pass that is ended early leaves a part, and the next sends only the rest", async () => {
  const folders = makeFolders();
  for (const name of "ab") writeFileSync(join(folders.source, name), randomBytes(3 * MB));
  const stop = new AbortController();
  const { sender, finish } = await connect(folders, { bytesPerSecond: 20 * MB });
  const watching = setInterval(() => existsSync(join(folders.target, "a")) && stop.abort(), 1);
  const early = await sender.pass({ signal: stop.signal }).finally(() => clearInterval(watching));
  const last = await finish();

  expect(early.sentBytes).toBeGreaterThan(0);
  expect(early.sentBytes + last.sentBytes).toBeLessThan(6.1 * MB);
  expect(treeDifferences(folders.source, folders.target)).toEqual([]);
});

test("no file stays open after a copy", async () => {
  const folders = makeFolders();
  shell(folders.source, "mkdir -p a/b; seq 99999 > a/b/c; ln a/b/c d");
  const { sender, finish } = await connect(folders);
  await sender.pass();
  await finish();
  const targets = () => shell("/", `ls -l /proc/${process.pid}/fd 2>&1 || true`);
  expect(readdirSync(folders.target)).toEqual(["a", "d"]);
  await expect.poll(targets).not.toContain("swarmopt-");
});
