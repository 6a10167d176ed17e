import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { expectOneLineFailure, scratch, swarmopt } from "../../support/cli.js";
import { cluster } from "../../support/snapshots.js";
import { jaeger, otlp, services, shopTrace, zipkin } from "../../support/spans.js";

const END = 1_700_000_000_000;

test("imports each format without Docker, all or nothing and never twice, and shows what fits no service", () => {
  const { folder, write } = scratch();
  const env = { SWARMOPT_DATA_DIR: join(folder, "data") };
  const traces = (...args) => swarmopt(["traces", ...args], { env });
  const split = shopTrace(1, END, 100);
  const files = [
    write("web.json", `\ufeff${JSON.stringify(zipkin(split.slice(0, 2)), null, 2).replaceAll("\n", "\r\n")}`),
    write(
      "rest.ndjson",
      split
        .slice(2)
        .map((span) => `${JSON.stringify(otlp([span]))}\n`)
        .join(""),
    ),
    write("jaeger.json.gz", gzipSync(JSON.stringify(jaeger(shopTrace(2, END + 2000, 300))))),
  ];
  expectOneLineFailure(traces("import", files[0], write("bad.json", "{}")), /Cannot import .*bad\.json: .* Give a/);
  expect(
    traces("import", ...files, files[0])
      .stdout.match(/imported( before)?$/gm)
      .slice(0, 4),
  ).toEqual(["imported", "imported", "imported", "imported before"]);

  const plain = traces("--format", "json");
  expect(plain.stderr).toMatch("Names are shown as the traces have them");
  expect(JSON.parse(plain.stdout)).toMatchObject({
    origin: "imported",
    applications: [{ name: "web", apis: [{ requestsPerSecond: 1 }], response: { count: 2, mean: 200 } }],
  });

  const known = services("shop_web", "shop_cart", "shop_db", "blog_db");
  const snapshot = cluster({
    services: Object.fromEntries(known.map(({ name, labels }) => [name, { on: [1], labels }])),
  });
  const { stdout } = traces("--snapshot", write("snapshot.json", snapshot));
  expect(stdout).toMatch(/^shop: 2 requests, mean 200 ms, p95 (29\d|300) ms$/m);
  expect(stdout).toMatch(/^shop_cart +function +2 +4 +60 ms +\d+ ms +shop_web$/m);
  expect(stdout).toMatch(/^db +2 +fits blog_db, shop_db$/m);
}, 60_000);

test("without spans it says how to send some", () => {
  expect(swarmopt(["traces"])).toMatchObject({ code: 0, stdout: expect.stringContaining("http://MANAGER:7948") });
}, 30_000);
