import { execFile } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzipSync, inflateRawSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { silentLog } from "../../../src/base/log.js";
import { createSecrets, loadAgentTokens, loadSpanSecrets } from "../../../src/config/secrets.js";
import { readApplications } from "../../../src/control/traces/applications.js";
import { startIngest } from "../../../src/control/traces/ingest.js";
import { BATCH_LIMITS } from "../../../src/server/span-body.js";
import { isPrivateAddress } from "../../../src/server/span-senders.js";
import { startSpanServer } from "../../../src/server/span-server.js";
import { Store } from "../../../src/store/store.js";
import { scratch } from "../../support/cli.js";
import { settingsWith } from "../../support/snapshots.js";
import { decodeStatus, otlp, otlpProtobuf, services, shopTrace, zipkin, zipkinProtobuf } from "../../support/spans.js";

const SENDER = fileURLToPath(new URL("../../support/otel-sender.js", import.meta.url));
const SHOP = services("shop_web", "blog_web", "shop_cart", "shop_db");
const PROTOBUF = { "content-type": "application/x-protobuf" };
const GZIP = { "content-encoding": "gzip" };

async function daemon(spans = {}) {
  const { folder } = scratch();
  await createSecrets(folder);
  const defaults = settingsWith({ daemon: { listen: "127.0.0.1" } });
  const settings = { ...defaults, secretsDir: folder, spans: { ...defaults.spans, port: 0, ...spans } };
  const store = Store.inMemory();
  const logged = [];
  const record = (...line) => logged.push(JSON.stringify(line));
  const log = { ...silentLog, warn: record, error: record };
  const ingest = await startIngest({ settings, store, log, services: async () => SHOP, serve: startSpanServer });
  onTestFinished(() => ingest.close());
  const [token] = loadSpanSecrets(folder, false, {}).tokens;
  const read = (known = SHOP) =>
    readApplications({ store, settings, services: known }, { from: Date.now() - 600_000, to: Date.now() + 1000 });
  const post = (path, body, headers) =>
    fetch(`http://127.0.0.1:${ingest.port}${path}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
      body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
  return { ...ingest, folder, store, token, logged, read, post };
}

const otlpVariables = ({ port, token }) => ({
  OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`,
  OTEL_EXPORTER_OTLP_HEADERS: `Authorization=Bearer%20${token}`,
});

/** Stands in for the `extra_hosts` entry that gives the manager the name in its certificate. */
const EXTRA_HOST = `const dns = require("node:dns"), { lookup } = dns;
  dns.lookup = (host, ...rest) => lookup(host === "swarmopt" ? "127.0.0.1" : host, ...rest);`;

test.each([
  ["trace-otlp-http", {}, otlpVariables],
  [
    "trace-otlp-proto",
    { tls: true },
    (running) => ({
      ...otlpVariables(running),
      OTEL_EXPORTER_OTLP_ENDPOINT: `https://swarmopt:${running.port}`,
      OTEL_EXPORTER_OTLP_CERTIFICATE: join(running.folder, "server.crt"),
      OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
      NODE_OPTIONS: `--require ${scratch().write("hosts.cjs", EXTRA_HOST)}`,
    }),
  ],
  [
    "zipkin",
    {},
    ({ port, token }) => ({ OTEL_EXPORTER_ZIPKIN_ENDPOINT: `http://127.0.0.1:${port}/api/v2/spans?token=${token}` }),
  ],
])(
  "a stock SDK exports with exporter-%s, set up by its variables alone",
  async (exporter, spans, variables) => {
    const running = await daemon(spans);
    const env = { OTEL_SERVICE_NAME: "web", OTEL_RESOURCE_ATTRIBUTES: "service.namespace=shop", ...variables(running) };
    await promisify(execFile)(process.execPath, [SENDER, exporter], { env });
    await running.close();

    const [shop] = running.read().applications;
    expect(shop.response).toEqual({ count: 20, mean: expect.closeTo(105, 1), p95: expect.closeTo(190, -0.6) });
    expect(shop.edges).toMatchObject([{ api: "shop_web", function: "shop_db", meanTime: expect.closeTo(5, 1) }]);
    const rows = running.store.database.prepare("SELECT routes FROM span_tallies").pluck().all();
    expect(rows.map((routes) => inflateRawSync(routes)).join()).not.toMatch(/hunter2|SELECT|\/cart/);
  },
  60_000,
);

test("one trace may come in four encodings, and shows while the daemon runs", async () => {
  const { post, read, token } = await daemon();
  const [root, first, cart, second, again] = shopTrace(1, Date.now());
  const basic = { authorization: `Basic ${btoa(`spans:${token}`)}` };
  const answers = [
    await post("/v1/traces", gzipSync(otlpProtobuf([again])), { ...PROTOBUF, ...GZIP }),
    await post("/api/v2/spans", zipkinProtobuf([cart]), { ...PROTOBUF, ...basic }),
    await post("/api/v2/spans", gzipSync(JSON.stringify(zipkin([first, second]))), GZIP),
    await post("/v1/traces", otlp([root]), { "content-type": "application/json; charset=utf-8" }),
    await post("/v1/traces", Buffer.alloc(0), PROTOBUF),
  ];
  expect(answers.map(({ status }) => status)).toEqual([200, 202, 202, 200, 200]);
  const timesOfCart = () => read(services("web", "cart")).applications[0]?.functions[0]?.response.count;
  await expect.poll(timesOfCart, { timeout: 20_000 }).toBe(2);
}, 30_000);

test("each bad batch gets its own 4xx and counts for nothing, and the good ones around it are kept", async () => {
  const { post, read, close, folder, logged, token } = await daemon();
  const good = (number) => zipkin(shopTrace(number, Date.now()));
  const tooMany = Array(BATCH_LIMITS.spans + 1).fill({ traceId: "1", id: "1" });
  const [agent] = loadAgentTokens(folder, {});
  const cases = [
    [400, "not valid JSON", "[{"],
    [400, "not a list of spans", otlp([])],
    [400, "traceId is not a hexadecimal id", [...good(99), { traceId: "xyz", id: "1" }]],
    [400, "nested more than 64", "[".repeat(1e5)],
    [400, "not valid gzip", "[]", GZIP],
    [413, "over 16 MiB", Buffer.alloc(BATCH_LIMITS.bytes + 1, " ")],
    [413, "unpacks to more than 16 MiB", gzipSync(Buffer.alloc(BATCH_LIMITS.bytes + 1, " ")), GZIP],
    [413, "more than 50000 spans", tooMany],
    [413, "JSON values", `[${"{},".repeat(1e6)}{}]`],
    [415, "only gzip", "[]", { "content-encoding": "zstd" }],
    [415, "neither", "[]", { "content-type": "application/x-thrift" }],
    [401, "span token", good(99), { authorization: "" }],
    [401, "span token", good(99), { authorization: `Bearer ${agent.secret}` }],
  ];
  for (const [index, [status, reason, body, headers]] of cases.entries()) {
    const answer = await post("/api/v2/spans", body, headers);
    expect([answer.status, (await answer.json()).message]).toEqual([status, expect.stringContaining(reason)]);
    expect((await post("/api/v2/spans", good(index + 1))).status).toBe(202);
  }
  const broken = await post("/v1/traces", Buffer.from([10, 200, 1]), PROTOBUF);
  expect(decodeStatus(Buffer.from(await broken.arrayBuffer())).message).toMatch("not valid protobuf");
  expect((await post(`/v1/report?token=${token}`, {})).status).toBe(404);
  await close();
  expect(read(services("web")).applications[0].response.count).toBe(cases.length);
  expect(logged.join()).toMatch("Refused spans");
  expect(logged.join()).not.toContain(token);
}, 60_000);

test("past the rate a sender is told when to try again", async () => {
  const { post } = await daemon({ maxPerSecond: 1 });
  const answers = [];
  while (answers.length < 10 && answers.at(-1)?.status !== 429)
    answers.push(await post("/v1/traces", otlp(shopTrace(1, Date.now()))));
  expect([answers[0].status, answers.at(-1).status, answers.at(-1).headers.get("retry-after")]).toEqual([
    200,
    429,
    "5",
  ]);
});

test("a port that is taken is logged, and does not stop the daemon", async () => {
  const { port } = await daemon();
  const second = await daemon({ port });
  expect([second.port, second.logged]).toEqual([undefined, [expect.stringContaining("Set spans.port")]]);
});

test("plain HTTP is for private addresses", () => {
  const addresses = ["10.0.1.5", "::ffff:172.18.0.3", "fd00::1", "172.32.0.1", "::ffff:203.0.113.9", "2001:db8::1", ""];
  expect(addresses.map(isPrivateAddress)).toEqual([true, true, true, false, false, false, false]);
});

test("an older secrets folder gains a span token, and neither token passes for the other", async () => {
  const { folder } = scratch();
  const { agentToken, spanToken, publicCertificate } = await createSecrets(folder);
  rmSync(spanToken.path);
  expect(loadSpanSecrets(folder, false, {}, folder)).toBeUndefined();
  expect(await createSecrets(folder)).toMatchObject({ agentToken: { created: false }, spanToken: { created: true } });

  const text = ({ path }) => readFileSync(path, "utf8");
  expect(() => loadAgentTokens(folder, { SWARMOPT_AGENT_TOKEN: text(spanToken) })).toThrow("not hold an agent token");
  expect(() => loadSpanSecrets(folder, false, { SWARMOPT_SPANS_TOKEN: text(agentToken) })).toThrow(
    "not hold a span token",
  );
  expect(text(publicCertificate)).not.toMatch("PRIVATE");
});
