// The fast loop in the agent that `swarmopt install` runs as a global service, in a container.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startLab, waitFor } from "../support/lab.js";
import { containerOf, HOG, VICTIM } from "../support/lab-contention.js";
import { Site } from "../support/lab-install.js";
import { taskContainer } from "../support/lab-limits.js";
import { importNodeImage } from "../support/node-image.js";
import { IS_SHORT } from "../support/short.js";
import { deploy } from "../support/workloads.js";

const write = (size, count) =>
  `dd if=/dev/zero of=/tmp/file$n bs=${size} count=${count} oflag=direct conv=notrunc 2>/dev/null`;
const WAITING = "until [ -e /tmp/go ]; do usleep 100000; done";
const checked = (retries) => [
  "--health-cmd",
  "[ ! -e /tmp/sick ]",
  "--health-interval",
  "1s",
  "--health-retries",
  retries,
];
const SERVICES = {
  victim: { script: VICTIM, flags: ["--label", "swarmopt.limits=auto"] },
  journal: {
    script: `${WAITING}; while usleep 10000; do ${write("4k", 8)}; done`,
    flags: ["--label", "swarmopt.limits=auto"],
  },
  writer: { script: `${WAITING}; for n in $(seq 8); do while ${write("8M", 8)}; do :; done & done; wait` },
  hog: { script: `${WAITING}; ${HOG}` },
  frail: { script: `${WAITING}; ${HOG}`, flags: checked(1) },
  sturdy: { script: `${WAITING}; ${HOG}`, flags: checked(100) },
};
const SOON = { timeoutMs: 15_000, intervalMs: 20 };

describe.skipIf(IS_SHORT)("an installed agent", () => {
  let lab;
  let site;
  let usual;
  const tasks = {};
  const touch = (name, file) => lab.docker(2, "exec", tasks[name].id, "touch", `/tmp/${file}`);
  const expectAllUsual = () =>
    expect(Object.values(tasks).map((task) => task.limits())).toEqual(Object.values(tasks).map(() => usual));

  beforeAll(async () => {
    lab = await startLab({ nodes: 2 });
    site = new Site(lab, 1, { settings: { agent: { interval: "500ms" } } });
    await Promise.all([
      importNodeImage(lab, [2]),
      ...Object.entries(SERVICES).map(async ([name, { script, flags = [] }]) => {
        await deploy(lab, name, { on: [2], workload: { flags, command: ["sh", "-c", script] } });
        tasks[name] = await containerOf(lab, 2, name);
      }),
    ]);
    usual = tasks.hog.limits();
    await site.startDaemon((await site.json("install", "--yes")).daemon.command);
    await waitFor("the targets", async () => (await site.json("limits")).targets[0]?.state === "in force");
  });

  afterAll(async () => {
    await site?.close();
    await lab?.down();
  });

  test("holds a hog back, lets it use what the victim leaves, and lets go when it stops", async () => {
    const { hog } = tasks;
    await sleep(4000);
    await touch("hog", "go");
    const startedAt = Date.now();
    await waitFor("the hold", hog.isHeld, SOON);
    const [heldAt, before] = [Date.now(), hog.cpuSeconds()];
    await sleep(2000);
    const cores = (1000 * (hog.cpuSeconds() - before)) / (Date.now() - heldAt);
    await hog.pause();
    console.info(`Held after ${heldAt - startedAt} ms, and then used ${cores.toFixed(2)} cores.`);
    expect(cores).toBeGreaterThan(0.1);

    await waitFor("its end", () => !hog.isHeld() && tasks.victim.limits().weight === 100, SOON);
    expectAllUsual();
  });

  test("caps a writer beside a task that waits for the disk, and lifts the cap when it stops", async () => {
    const { writer, journal } = tasks;
    await touch("journal", "go");
    await sleep(1000);
    await touch("writer", "go");
    const cap = await waitFor("the cap", () => writer.limits().writeBps, SOON).finally(writer.pause);
    expect(cap).toBeGreaterThanOrEqual(2 * 1024 ** 2);

    await waitFor("its end", () => writer.limits().writeBps === 0, SOON).finally(journal.pause);
  });

  test("never holds a task that one failed check would end, and lets go of one whose check fails", async () => {
    const { frail, sturdy } = tasks;
    await touch("frail", "go");
    await touch("sturdy", "go");
    let wasFrailHeld = false;
    const isSturdyHeld = () => ((wasFrailHeld ||= frail.isHeld()), sturdy.isHeld());
    try {
      await waitFor("the hold", isSturdyHeld, SOON);
      // Beside a hog that is not held it would soon be let go anyway, for its floor.
      await frail.pause();
      await waitFor("the hold", isSturdyHeld, SOON);
      await touch("sturdy", "sick");
      await waitFor("its end", () => !isSturdyHeld(), SOON);
      await sleep(6000);
      expect([wasFrailHeld, sturdy.isHeld()]).toEqual([false, false]);
    } finally {
      await sturdy.pause();
    }
  });

  test("lifts its holds when its process is killed, before Swarm replaces it", async () => {
    await tasks.hog.unpause();
    await waitFor("the hold", tasks.hog.isHeld, SOON);
    const agent = await taskContainer(lab, 2, "swarmopt-agent");
    await lab.docker(2, "exec", agent, "sh", "-c", "kill -9 $(cat /proc/1/task/1/children)");
    await waitFor("its lifting", () => !tasks.hog.isHeld(), { timeoutMs: 3000 });
    await sleep(200);
    expectAllUsual();
  });

  test("has its successor lift them when its whole container is killed", async () => {
    await waitFor("the hold", tasks.hog.isHeld);
    await lab.docker(2, "kill", await taskContainer(lab, 2, "swarmopt-agent"));
    await tasks.hog.pause();
    expect(tasks.hog.isHeld()).toBe(true);
    await waitFor("its lifting", () => !tasks.hog.isHeld() && tasks.victim.limits().weight === 100);
  });

  test("leaves no hold after uninstall", async () => {
    await tasks.hog.unpause();
    await waitFor("the hold", tasks.hog.isHeld);
    const { code, stderr } = await site.run("uninstall", "--yes");

    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expectAllUsual();
  });
});
