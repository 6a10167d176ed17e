import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readImportedApplications } from "../../../src/control/traces/applications.js";
import { IMPORT_LIMITS, importExports, readExports } from "../../../src/control/traces/import.js";
import { Store } from "../../../src/store/store.js";
import { expectOneLineFailure, scratch, swarmopt } from "../../support/cli.js";
import { settings } from "../../support/span-ingest.js";
import { jaeger, otlp, shopTrace, zipkin } from "../../support/spans.js";

const END = 1_700_000_000_000;

/** One request at each of these seconds. */
const requestsAt = (seconds, service = "web") =>
  seconds.map((second) => ({ ...shopTrace(1 + second, END + second * 1000)[0], service }));

/** The rate of each API service after these imports, each a list of files. */
function ratesAfter(...imports) {
  const { write } = scratch();
  const store = Store.inMemory();
  for (const files of imports)
    importExports(store, settings, readExports(files.map((spans, index) => write(`${index}.json`, zipkin(spans)))));
  const apis = readImportedApplications({ store, settings }).applications.flatMap((application) => application.apis);
  return Object.fromEntries(apis.map(({ service, requestsPerSecond }) => [service, requestsPerSecond]));
}

describe("rates", () => {
  const rare = Array.from({ length: 20 }, (_, index) => index * 120);
  const eachInAFile = requestsAt(rare).map((span) => [span]);

  test.each([
    ["in one file", [[requestsAt(rare)]]],
    ["in a file each", [eachInAFile]],
    ["in an import each", eachInAFile.map((file) => [file])],
  ])("a call every two minutes is not taken for a burst, %s", (_, imports) => {
    expect(ratesAfter(...imports)).toEqual({ web: 20 / (19 * 120) });
  });

  test("the time between recordings does not count, and time that two share counts once", () => {
    expect(ratesAfter([requestsAt([0, 10]), requestsAt([86_400, 86_410])])).toEqual({ web: 4 / 20 });
    expect(ratesAfter([requestsAt([0, 8])], [requestsAt([2, 10])])).toEqual({ web: 4 / 10 });
  });

  test("a long recording of one application leaves another's rate alone", () => {
    expect(ratesAfter([requestsAt([0, 10]), requestsAt([20, 1020], "blog")])).toEqual({ web: 0.2, blog: 0.002 });
  });

  test("a host whose clock was never set does not stretch the time", () => {
    const [unset] = requestsAt([5]);
    expect(ratesAfter([[...requestsAt([0, 10]), { ...unset, start: 5_000_000 }]])).toEqual({ web: 3 / 10 });
  });
});

test.each([
  [zipkin, 1e-3, "milliseconds, but its format counts microseconds"],
  [zipkin, 1e-6, "seconds, but its format counts microseconds"],
  [jaeger, 1e3, "nanoseconds, but its format counts microseconds"],
  [otlp, 1e-3, "microseconds, but its format counts nanoseconds"],
])("times in another unit are refused by name: %o times %d", (format, scale, reason) => {
  const [span] = requestsAt([0]);
  const scaled = { ...span, start: Math.round(span.start * scale), duration: Math.ceil(span.duration * scale) };
  const path = scratch().write("spans.json", format([scaled]));
  expect(() => readExports([path])).toThrow(`span 1 is in ${reason}. Convert its times`);
});

describe("in a heap too small to parse it", () => {
  const env = { NODE_OPTIONS: "--max-old-space-size=150" };
  const listOf = (item, count) => `[${`${item},`.repeat(count)}${item}]`;

  test.each([
    ["deep nesting", () => "[".repeat(10e6) + "]".repeat(10e6), /nested more than 64 deep/],
    ["too many spans", () => listOf('{"traceId":"1","id":"1"}', IMPORT_LIMITS.spans), /takes 2000000 spans at most/],
    ["a list of nothing", () => listOf("{}", 10e6), /more than 2000000 JSON values/],
  ])("a file of %s is refused", (_, text, reason) => {
    const path = scratch().write("spans.json.gz", gzipSync(text(), { level: 1 }));
    expectOneLineFailure(swarmopt(["traces", "import", path], { env }), reason);
  });
});
