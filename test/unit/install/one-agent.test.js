import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { unlessOtherAgent } from "../../../src/agent/service/stand-by.js";
import { takeTurn } from "../../../src/agent/service/turn.js";
import { silentLog } from "../../../src/base/log.js";
import { findProcesses } from "../../../src/base/processes.js";
import { rest } from "../../../src/base/rest.js";
import { scratch } from "../../support/cli.js";
import { waitFor } from "../../support/lab.js";

function fakeNode() {
  const { folder, write } = scratch();
  const start = (pid, line, name = "node") => {
    mkdirSync(join(folder, `proc/${pid}`), { recursive: true });
    write(`proc/${pid}/comm`, `${name}\n`);
    write(`proc/${pid}/cmdline`, line.replaceAll(" ", "\0"));
  };
  return { folder, write, start };
}

function untilTheEnd() {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  return stop.signal;
}

test("an agent is known by its command, and not by a likeness", () => {
  const { folder, write, start } = fakeNode();
  for (const name of ["swarmopt", "other"]) {
    mkdirSync(join(folder, `opt/${name}`), { recursive: true });
    write(`opt/${name}/package.json`, { name });
  }
  start(1, "node /usr/local/bin/swarmopt agent");
  start(2, "node /opt/swarmopt/dist/cli.js --config /c.yaml agent", "MainThread");
  start(3, "node /opt/other/dist/cli.js agent");
  start(4, "node /usr/local/bin/swarmopt daemon");
  start(5, "grep swarmopt agent", "grep");
  start(6, "node /swarmopt-agent.cjs {}");

  expect(findProcesses("agent", folder)).toEqual([1, 2]);
});

test("the service's agent works only while no other does", async () => {
  const { folder, start } = fakeNode();
  start(7, "node /usr/bin/swarmopt agent");
  let isWorking = false;
  void unlessOtherAgent({ hostRoot: folder, log: silentLog, signal: untilTheEnd() }, async (signal) => {
    isWorking = true;
    await rest(60_000, signal);
    isWorking = false;
  });

  expect(isWorking).toBe(false);
  rmSync(join(folder, "proc/7"), { recursive: true });
  await waitFor("its work", () => isWorking, { intervalMs: 10 });
  start(8, "node /usr/bin/swarmopt agent");
  await waitFor("its end", () => !isWorking);
});

test("a newcomer gets the turn only once it is released, and the old agent has it back when the newcomer goes", async () => {
  const [path, signal] = [join(scratch().folder, "state/turn.sock"), untilTheEnd()];
  const old = await takeTurn(path, true, signal);
  let next;
  const asking = takeTurn(path, true, signal).then((turn) => (next = turn));
  await waitFor("the request", () => old.asked.aborted, { intervalMs: 10 });
  expect(next).toBeUndefined();

  old.release();
  const waiting = takeTurn(path, false, signal);
  await asking;
  next.release();
  const back = await waiting;
  expect([next.asked.aborted, back.asked.aborted]).toEqual([false, false]);
  back.release();
});
