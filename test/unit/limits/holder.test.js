import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openCgroups } from "../../../src/agent/cgroups.js";
import { Holder } from "../../../src/agent/limits/loop/holder.js";
import { settingsOf } from "../../../src/agent/limits/loop/knobs.js";
import { UndoLog } from "../../../src/agent/limits/loop/undo-log.js";
import { scratchFolder, writeFiles } from "../../support/fake-host.js";

/** Plain files stand for a task's cgroup, so a value is the first line of one. */
function node(files = {}) {
  const [root, dataDir] = [scratchFolder(), join(scratchFolder(), "data")];
  writeFiles(root, { "cgroup.controllers": "cpu" });
  const task = writeFiles(join(root, "docker/a"), { "cpu.weight": "100\n", "cpu.idle": "0\n", ...files });
  const undo = new UndoLog(dataDir, "n1", root);
  const holder = new Holder(undo);
  onTestFinished(() => undo.disarm());
  const place = { cgroups: openCgroups(root), group: "docker/a" };
  return {
    root,
    dataDir,
    undo,
    holder,
    hold: (hold, fixed = {}) => holder.set(settingsOf(hold, place, [], fixed).map((each) => ({ ...each, id: "a" }))),
    read: (name) => readFileSync(join(task, name), "utf8").split("\n")[0],
    write: (name, text) => writeFileSync(join(task, name), text),
  };
}

test("a hold is made, reported and taken back, and leaves no file", () => {
  const { hold, read, holder, dataDir } = node();
  hold({ idle: true });
  expect([read("cpu.idle"), holder.shown().get("a")]).toEqual(["1", { idle: true }]);
  hold({});
  expect([read("cpu.idle"), holder.isEmpty, readdirSync(dataDir)]).toEqual(["0", true, []]);
});

test("what an operator has set, before a hold or during it, is left alone", () => {
  const weighted = node({ "cpu.weight": "300\n" });
  weighted.hold({ idle: true });
  weighted.hold({ cpuWeight: 900 });
  expect([weighted.read("cpu.idle"), weighted.read("cpu.weight")]).toEqual(["0", "300"]);

  const { hold, read, write } = node();
  hold({ idle: true }, { cpuWeight: 100 });
  expect(read("cpu.idle")).toBe("0");
  hold({ cpuWeight: 900 });
  write("cpu.weight", "250\n");
  hold({});
  expect(read("cpu.weight")).toBe("250");
});

test("a hold that systemd has undone is made again", () => {
  const { hold, read, write, holder } = node();
  hold({ cpuWeight: 900 });
  write("cpu.weight", "100\n");
  holder.verify();
  hold({ cpuWeight: 900 });
  expect(read("cpu.weight")).toBe("900");
});

test("nothing is held that cannot be written down", () => {
  const { hold, read, holder, dataDir } = node();
  writeFileSync(dataDir, "a file where the folder should be");
  hold({ idle: true });
  expect([read("cpu.idle"), holder.fault]).toEqual(["0", expect.stringContaining("--data-dir")]);
});

test("the guard takes holds back once its input closes", async () => {
  const { hold, read, undo, dataDir } = node();
  hold({ cpuWeight: 900 });
  undo.disarm();
  await vi.waitFor(() => expect([read("cpu.weight"), readdirSync(dataDir)]).toEqual(["100", []]), 10_000);
});

test("the next agent takes back its own node's holds, and writes to no other kind of file", () => {
  const { hold, read, root, dataDir } = node({ "memory.max": "max\n" });
  hold({ idle: true });
  writeFiles(dataDir, { "held-n1-damaged.txt": "docker/a/memory.max 1\ndocker/../docker/a/cpu.weight 7\n" });
  new UndoLog(dataDir, "n2", root).replayOthers();
  expect(read("cpu.idle")).toBe("1");
  new UndoLog(dataDir, "n1", root).replayOthers();
  expect(["cpu.idle", "memory.max", "cpu.weight"].map(read)).toEqual(["0", "max", "100"]);
  expect(readdirSync(dataDir)).toEqual([]);
});
