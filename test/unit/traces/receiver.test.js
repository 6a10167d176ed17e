import { execFile } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzipSync, inflateRawSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { silentLog } from "../../../src/base/log.js";
import { createSecrets, loadAgentTokens, loadSpanSecrets } from "../../../src/config/secrets.js";
import { Health } from "../../../src/control/health.js";
import { readApplications } from "../../../src/control/traces/applications.js";
import { startIngest } from "../../../src/control/traces/ingest.js";
import { BATCH_LIMITS } from "../../../src/server/span-body.js";
import { isPrivateAddress } from "../../../src/server/span-senders.js";
import { SPAN_SERVER_LIMITS, startSpanServer } from "../../../src/server/span-server.js";
import { Store } from "../../../src/store/store.js";
import { scratch } from "../../support/cli.js";
import { settingsWith } from "../../support/snapshots.js";
import {
  decodeAnswer,
  decodeStatus,
  otlp,
  otlpProtobuf,
  services,
  shopTrace,
  zipkin,
  zipkinProtobuf,
} from "../../support/spans.js";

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
  const health = new Health();
  const ingest = await startIngest({
    settings,
    store,
    log,
    health,
    services: async () => SHOP,
    serve: startSpanServer,
  });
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
  /** A request whose body has no length, and is still open. */
  const upload = (path) => {
    const headers = { authorization: `Bearer ${token}`, "transfer-encoding": "chunked" };
    const body = request(`http://127.0.0.1:${ingest.port}${path}`, { method: "POST", headers, agent: false });
    onTestFinished(() => void body.destroy());
    const status = new Promise((resolve) => {
      body.on("response", (answer) => resolve(answer.resume().statusCode)).on("error", resolve);
    });
    return {
      status,
      write: (bytes) => new Promise((resolve) => body.write(bytes, resolve)),
      end: (text) => body.end(text),
    };
  };
  return { ...ingest, folder, store, health, token, logged, read, post, upload };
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

test("batches that arrive together do not pass the rate together", async () => {
  const { upload, read, close } = await daemon({ maxPerSecond: 20 });
  const requests = (first) => Array.from({ length: 50 }, (_, index) => shopTrace(first + index, Date.now())[0]);
  const uploads = Array.from({ length: 20 }, () => upload("/api/v2/spans"));
  await Promise.all(uploads.map(({ write }) => write(" ")));
  uploads.forEach(({ end }, index) => end(JSON.stringify(zipkin(requests(1 + index * 50)))));
  const statuses = await Promise.all(uploads.map(({ status }) => status));
  await close();
  expect(statuses.toSorted((a, b) => a - b)).toEqual([202, 202, ...Array(18).fill(429)]);
  expect(read(services("web")).applications[0].response.count).toBe(100);
});

test("bodies without a length count towards the bytes that may arrive at once", async () => {
  const { upload, post } = await daemon();
  const spaces = Buffer.alloc(BATCH_LIMITS.bytes - 1024, " ");
  const room = SPAN_SERVER_LIMITS.bytesInFlight / BATCH_LIMITS.bytes;
  const uploads = Array.from({ length: room + 1 }, () => upload("/api/v2/spans"));
  await Promise.all(uploads.map(({ write }) => write(" ")));
  for (const { write } of uploads) void write(spaces);
  expect(await Promise.race(uploads.map(({ status }) => status))).toBe(429);

  for (const { end } of uploads) end("[]");
  const statuses = await Promise.all(uploads.map(({ status }) => status));
  expect(statuses.filter((status) => status === 202).length).toBeOneOf([room - 1, room]);
  expect((await post("/api/v2/spans", `${spaces.toString()}[]`)).status).toBe(202);

  const endless = upload("/api/v2/spans");
  void endless.write(Buffer.alloc(BATCH_LIMITS.bytes + 1, " "));
  expect(await endless.status).toBe(413);
});

test.each([
  ["JSON", otlp, {}, (answer) => answer.json()],
  ["protobuf", otlpProtobuf, PROTOBUF, async (answer) => decodeAnswer(Buffer.from(await answer.arrayBuffer()))],
])("an OTLP batch in %s loses only its malformed spans, and the sender is told", async (_, write, headers, decode) => {
  const { post, read, close, logged } = await daemon();
  const [first, second, third] = [1, 2, 3].map((number) => shopTrace(number, Date.now())[0]);
  const bad = [
    { ...second, trace: "00".repeat(16) },
    { ...second, id: "ab".repeat(17) },
  ];
  const answer = await post("/v1/traces", write([first, ...bad, third]), headers);
  expect([answer.status, await decode(answer)]).toEqual([
    200,
    { partialSuccess: { rejectedSpans: "2", errorMessage: expect.stringContaining("in span 2, traceId is missing") } },
  ]);
  for (const hopeless of [bad, [second, ...Array(10_001).fill(bad[0])]])
    expect((await post("/v1/traces", write(hopeless), headers)).status).toBe(400);
  await close();
  expect(read(services("web")).applications[0].response).toMatchObject({ count: 2, mean: expect.closeTo(100, 1) });
  expect(logged.join()).toMatch("Rejected 2 malformed spans");
});

test("received spans with times in milliseconds are counted, but not timed", async () => {
  const { post, read, close, logged } = await daemon();
  const [root] = shopTrace(1, Date.now());
  expect((await post("/api/v2/spans", zipkin([{ ...root, start: Date.now(), duration: 100 }]))).status).toBe(202);
  await close();
  const [{ apis, response }] = read(services("web")).applications;
  expect([apis[0].requestsPerSecond > 0, response.count]).toEqual([true, 0]);
  expect(logged.join()).toMatch("is in milliseconds, but its format counts microseconds");
});

test("while counts cannot be stored, senders are told to try again, and what was taken is kept", async () => {
  const { post, read, close, store, health } = await daemon();
  const send = (number) => post("/api/v2/spans", zipkin(shopTrace(number, Date.now())));
  const waiting = { timeout: 20_000 };
  store.database.pragma("query_only = true");
  expect((await send(1)).status).toBe(202);
  await expect.poll(() => health.faultOf("spans"), waiting).toBeDefined();
  const refused = await send(2);
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "5"]);

  store.database.pragma("query_only = false");
  await expect.poll(() => health.faultOf("spans"), waiting).toBeUndefined();
  expect((await send(2)).status).toBe(202);
  await close();
  expect(read(services("web")).applications[0].response.count).toBe(2);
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
