import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  closeSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { waitFor } from "../support/lab.js";
import { shopTrace, zipkin } from "../support/spans.js";
import { stageDaemon } from "../support/staged-daemon.js";

// This needs root to mount a disk, but no lab.

const DISK_BYTES = 16 * 2 ** 20;

function smallDisk() {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-disk-"));
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${DISK_BYTES}`, "tmpfs", folder]);
  onTestFinished(() => {
    execFileSync("umount", ["--lazy", folder]);
    rmdirSync(folder);
  });
  const filler = join(folder, "filler");
  const fill = () => expect(() => writeFileSync(filler, Buffer.alloc(DISK_BYTES))).toThrow(/ENOSPC/);
  return { folder, fill, free: () => rmSync(filler) };
}

test("with its database and its log on a full disk, the daemon runs on, says so everywhere, and recovers", async () => {
  const disk = smallDisk();
  const stage = await stageDaemon({ dataDir: disk.folder });
  const logFile = join(disk.folder, "log");
  const stderr = openSync(logFile, "a");
  const daemon = await stage.start({ stderr });
  closeSync(stderr);
  const sendSpans = () =>
    fetch(`http://127.0.0.1:${stage.ports.spans}/api/v2/spans`, {
      method: "POST",
      headers: { authorization: `Bearer ${stage.secret("spans.token")}`, "content-type": "application/json" },
      body: JSON.stringify(zipkin(shopTrace(1, Date.now()))),
    });
  await stage.healthz(200);
  expect((await sendSpans()).status).toBe(202);

  disk.fill();
  // The last page of the log has room left.
  expect(() => appendFileSync(logFile, "\n".repeat(2 ** 17))).toThrow(/ENOSPC/);
  await waitFor("the faults", async () => {
    const { failing } = await stage.healthz(503);
    return failing.includes("database") && failing.includes("log");
  });
  const refusal = await sendSpans();
  expect([refusal.status, refusal.headers.has("retry-after")]).toEqual([503, true]);
  expect(await stage.metrics()).toMatch(/^swarmopt_healthy 0$[^]*^swarmopt_failing\{part="database"\} 1$/m);
  const { code, findings } = await stage.doctor();
  expect(code).toBe(1);
  for (const check of ["daemon", "disk"])
    expect(findings).toContainEqual(
      expect.objectContaining({ check, status: "fail", message: expect.stringContaining("is full") }),
    );
  expect(await stage.run("rebalance")).toMatchObject({ code: 1, stderr: expect.stringContaining("is full") });

  disk.free();
  await stage.healthz(200);
  expect((await sendSpans()).status).toBe(202);
  expect(readFileSync(logFile, "utf8")).toMatch(/^\{.*"lines":\d+,"msg":"log lines were lost"\}$/m);
  expect(await daemon.stop()).toBe(0);
});
