import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { isLocal } from "../../../src/server/dashboard/access.js";
import { startDemo } from "../../support/daemons.js";
import { waitFor } from "../../support/lab.js";

let demo;
beforeAll(async () => (demo = await startDemo()));
afterAll(() => demo?.stop());

const token = (name) => readFileSync(`${demo.folder}/secrets/${name}.token`, "utf8").trim();

async function ask(path, headers = { authorization: `Bearer ${token("dashboard")}` }, method = "GET") {
  const [response] = await once(request(new URL(path, demo.url), { method, headers }).end(), "response");
  return { status: response.statusCode, body: Buffer.concat(await response.toArray()).toString() };
}

test.each([
  ["127.0.0.1", { host: "localhost:7949" }, true],
  ["::1", { host: "[::1]:7949" }, true],
  ["::ffff:127.0.0.1", { host: "127.0.0.1" }, true],
  ["127.0.0.1", { host: "localhost", "x-forwarded-proto": "https" }, false],
  ["10.0.0.2", { host: "localhost" }, false],
  ["127.0.0.1", { host: "localhost.example.com" }, false],
  ["127.0.0.1", { host: "localhost", "x-forwarded-for": "10.0.0.2" }, false],
])("%s with %j is local: %s", (address, headers, local) => expect(isLocal(address, headers)).toBe(local));

test.each(["manager.example", "localhost:7949", "127.0.0.1"])("%s needs the token, except for health", async (host) => {
  const status = async (path, authorization = "") => (await ask(path, { host, authorization })).status;
  for (const path of ["/", "/app.js", "/api/overview", "/metrics"]) expect(await status(path)).toBe(401);
  expect(await status("/metrics", `Bearer ${token("spans")}`)).toBe(401);
  expect(await status("/metrics", `Bearer ${token("dashboard")}`)).toBe(200);
  expect(await status("/", `Basic ${btoa(`anyone:${token("dashboard")}`)}`)).toBe(200);
  expect(await status("/healthz")).toBe(200);
});

test("it takes no writes, and no range that it does not know", async () => {
  expect((await ask("/api/overview", undefined, "POST")).status).toBe(404);
  for (const query of ["range=99y", "range=constructor", "range=1h&range=1d"])
    expect((await ask(`/api/load?${query}`)).status).toBe(400);
  expect((await ask("/api/node?name=nowhere")).status).toBe(404);
});

test("the daemon's own move is shown as work, and raises no alert", async () => {
  const { alerts } = await waitFor("a move under way", async () => {
    const overview = JSON.parse((await ask("/api/overview")).body);
    return overview.work.length > 0 && overview;
  });
  expect(alerts).toEqual([]);
});
