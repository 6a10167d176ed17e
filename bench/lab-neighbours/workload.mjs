// The program in every container. It does nothing until SIGUSR2, so that a scene can be deployed ahead of its turn.
import { spawn } from "node:child_process";
import { constants, fdatasyncSync, fsyncSync, openSync, readSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";

const MIB = 1024 ** 2;

const shell = (script) => spawn("/bin/sh", ["-c", script], { stdio: "ignore" });
const cpuTime = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1000;

function compute(milliseconds) {
  for (const end = cpuTime() + milliseconds; cpuTime() < end;);
}

function fileOf(mebibytes) {
  const [file, block] = [openSync("/tmp/data", constants.O_RDWR | constants.O_CREAT), Buffer.alloc(MIB, 1)];
  for (let index = 0; index < mebibytes; index++) writeSync(file, block);
  fsyncSync(file);
  return file;
}

/** Each second it prints the time and its requests' mean milliseconds, from when each was due until it was done. */
async function answer(pause, request) {
  for (;;) {
    let [count, total] = [0, 0];
    for (const end = performance.now() + 1000; performance.now() < end; count++) {
      const gap = Math.max(1, Math.round(pause * (0.25 + 1.5 * Math.random())));
      const due = performance.now() + gap;
      await sleep(gap);
      const start = Math.min(due, performance.now());
      request();
      total += performance.now() - start;
    }
    console.log(`${Date.now()} ${total / count}`);
  }
}

const KINDS = {
  serve: ({ work, pause }) => answer(pause, () => compute(work)),
  commit({ pause }) {
    const [file, page] = [fileOf(4), Buffer.alloc(8192, 2)];
    return answer(pause, () => {
      writeSync(file, page, 0, page.length, page.length * Math.floor(Math.random() * 512));
      fdatasyncSync(file);
    });
  },
  lookup({ mebibytes, reads, pause }) {
    const [file, page] = [fileOf(mebibytes), Buffer.alloc(4096)];
    return answer(pause, () => {
      for (let index = 0; index < reads; index++)
        readSync(file, page, 0, page.length, page.length * Math.floor(Math.random() * mebibytes * 256));
    });
  },
  spin({ threads }) {
    for (let index = 1; index < threads; index++) new Worker("for (;;);", { eval: true }).unref();
    setTimeout(() => compute(Infinity), 100);
  },
  async bursts({ on, off }) {
    for (; ; await sleep(off)) for (const end = performance.now() + on; performance.now() < end;);
  },
  forks: () => shell("while :; do head -c 1000000 /dev/urandom | gzip >/dev/null; done"),
  copy({ streams, flags }) {
    for (let index = 0; index < streams; index++)
      shell(`while :; do dd if=/dev/zero of=/tmp/copy${index} bs=4M count=32 ${flags}; done`);
  },
  hold: ({ mebibytes }) => (globalThis.held = Buffer.alloc(mebibytes * MIB, 1)),
};

const { kind, ...options } = JSON.parse(process.argv[2]);
setInterval(() => {}, 2 ** 30);
process.once("SIGUSR2", () => void KINDS[kind](options));
console.log("ready");
