import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PathChecker } from "../../../src/agent/path-checker.js";
import { describePath, parseMounts } from "../../../src/agent/storage.js";
import { silentLog } from "../../../src/base/log.js";
import { keptLog, scratchFolder, writeFiles } from "../../support/fake-host.js";

function identity(hostRoot, bootId, type, source) {
  const mountinfo = `1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:50 / ${hostRoot}/my\\040data rw shared:1 - ${type} ${source} rw\n`;
  return describePath("/my data/app", { hostRoot, bootId, mounts: parseMounts(mountinfo) }).identity;
}

const newHost = () => writeFiles(scratchFolder(), { "my data/app/file": "" });

test("one export has one identity on two machines, and another server's differs", () => {
  const here = identity(newHost(), "a", "nfs4", "nas:/export");
  expect(identity(newHost(), "b", "nfs", "nas:/export/")).toBe(here);
  expect(identity(newHost(), "b", "nfs4", "other:/export")).not.toBe(here);
  expect(identity(newHost(), "b", "nfs4", "nas:/other")).not.toBe(here);
});

test("cloned machines, alike in device and inode, do not share their disks", () => {
  const root = newHost();
  expect(identity(root, "a", "ext4", "/dev/sdb")).not.toBe(identity(root, "b", "ext4", "/dev/sdb"));
});

test("where the server's name says nothing, the inode decides", () => {
  const root = newHost();
  expect(identity(root, "a", "fuse.glusterfs", "one:/gv")).toBe(identity(root, "b", "fuse.glusterfs", "two:gv"));
  expect(identity(root, "a", "nfs", "localhost:/x")).not.toBe(identity(newHost(), "b", "nfs", "localhost:/x"));
});

test("links are followed inside the host's root", async () => {
  const root = newHost();
  symlinkSync("/my data/app", join(root, "link"));
  symlinkSync("/tmp", join(root, "outside"));
  symlinkSync("loop", join(root, "loop"));
  const checker = new PathChecker(root, silentLog);
  const paths = ["/my data/app", "/link", "/outside", "/loop"];
  const check = async () => (await checker.check(paths)).map((fact) => fact.identity);
  await expect.poll(check, { timeout: 20_000 }).toHaveLength(4);
  const [direct, ...others] = await check();
  expect(direct).toMatch(/^local:/);
  expect(others).toEqual([direct, undefined, undefined]);
});

test("a path that hangs is left out, and costs the others nothing", async () => {
  const folder = writeFiles(scratchFolder(), {
    "probe.cjs": `process.on("message", (path) => {
      if (path === "/hung") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      process.send({ fact: { path, exists: true } });
    }).send({});`,
  });
  const log = keptLog();
  const checker = new PathChecker("/", log, join(folder, "probe.cjs"));
  await expect
    .poll(() => checker.check(["/a", "/hung", "/b"]), { timeout: 20_000 })
    .toMatchObject([{ path: "/a" }, { path: "/b" }]);
  expect(log.lines).toMatchObject([{ level: "warn", error: expect.stringContaining("/hung") }]);
});
