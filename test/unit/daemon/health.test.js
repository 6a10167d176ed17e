import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openSqlite } from "../../../src/store/binding.js";
import { waitFor } from "../../support/lab.js";
import { stageDaemon } from "../../support/staged-daemon.js";

// Each test starts several processes, and waits for rounds.
vi.setConfig({ testTimeout: 240_000 });

const SYSTEMD = { NOTIFY_SOCKET: "staged", WATCHDOG_USEC: "400000" };
const pings = (stage) => stage.notices().filter((notice) => notice === "WATCHDOG=1").length;

/** The pings that are sent while the daemon runs two more rounds. */
async function pingsInTwoRounds(stage, daemon, ending) {
  const [before, rounds] = [pings(stage), daemon.logged(ending).length];
  await waitFor("two rounds", () => daemon.logged(ending).length >= rounds + 2);
  return pings(stage) - before;
}

test("rounds that keep failing show in /healthz, /metrics, the page, doctor, the watchdog and the exit code", async () => {
  const stage = await stageDaemon();
  const daemon = await stage.start({ variables: SYSTEMD });
  expect(await stage.healthz(200)).toMatchObject({ status: "ok", swarm: "ok" });
  await waitFor("pings", () => pings(stage) > 2);

  const database = openSqlite(join(stage.dataDir, "swarmopt.db"));
  database.exec("CREATE TRIGGER spoil BEFORE INSERT ON plans BEGIN SELECT raise(FAIL, 'no plans today'); END");
  database.close();
  expect(await stage.healthz(503)).toEqual({ status: "failing", swarm: "ok", failing: ["rounds"] });
  expect(await stage.metrics()).toMatch(/^swarmopt_healthy 0$[^]*^swarmopt_failing\{part="rounds"\} 1$/m);
  expect((await (await stage.get("/api/overview")).json()).alerts[0]).toMatch(/rounds fail: no plans today/);
  expect(await stage.doctor()).toMatchObject({
    code: 1,
    findings: [{ status: "fail", message: expect.stringMatching(/rounds fail.*no plans today/) }],
  });
  await waitFor("the pings to stop", async () => (await pingsInTwoRounds(stage, daemon, "round failed")) === 0);
  expect(stage.notices()).toContain("STATUS=The daemon's rounds fail: no plans today.");
  expect(await daemon.stop()).toBe(1);
  expect(daemon.log()).toMatch(/^swarmopt: Stopped while unhealthy.*no plans today\.$/m);
});

test("while Docker is away it is unhealthy but not restarted, and it recovers by itself", async () => {
  // The path of a socket has 107 bytes at most, which must not limit the data folder's.
  const stage = await stageDaemon();
  stage.configure({ dataDir: join(stage.folder, "long".repeat(30)) });
  const daemon = await stage.start({ variables: SYSTEMD });
  await waitFor("a round", () => daemon.logged("holding still")[0]);
  stage.engine.fault = () => 503;
  await waitFor("the fault", async () => (await stage.healthz(503)).swarm === "unreachable");
  await pingsInTwoRounds(stage, daemon, "round failed");
  expect(await pingsInTwoRounds(stage, daemon, "round failed")).toBeGreaterThan(0);
  stage.engine.fault = () => undefined;
  await stage.healthz(200);
  expect((await stage.doctor()).findings).toMatchObject([{ check: "daemon", status: "ok" }]);
  expect(await daemon.stop()).toBe(0);
});

test("a log on a full disk does not stop the daemon, which says that it fails", async () => {
  const stage = await stageDaemon();
  const full = openSync("/dev/full", "w");
  const daemon = await stage.start({ stderr: full });
  closeSync(full);
  await waitFor("a round", async () => (await stage.metrics()).includes("swarmopt_last_plan_timestamp_seconds"));
  expect((await stage.healthz(503)).failing).toEqual(["log"]);
  expect(await daemon.stop()).toBe(0);
});

test("control characters in a name stay text in /metrics, the page's JSON and the log", async () => {
  const name = "a\x1b[2Jb\rc\u009bd\u202ee\u2066f\x7f";
  const stage = await stageDaemon();
  stage.engine.demo.nodes[1].Description.Hostname = name;
  const daemon = await stage.start();
  await waitFor("the name in the log", () =>
    daemon.logged("holding still").some(({ reason }) => reason.includes(name)),
  );
  const [metrics, json] = [await stage.metrics(), await (await stage.get("/api/overview")).text()];
  expect(metrics).toMatch(/node="a.\[2Jb.c.d.e.f."/);
  expect(JSON.parse(json).nodes.map(({ hostname }) => hostname)).toContain(name);
  for (const text of [metrics, json, daemon.log()]) expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
});
