// Sends the same spans at a fixed rate to the daemon's ingest and to a server that only parses them.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createSecrets, loadSpanSecrets } from "../dist/config/secrets.js";
import { otlp, otlpProtobuf, shopTrace, zipkin } from "../test/support/spans.js";

const SPANS_A_SECOND = 20_000;
const [APPLICATIONS, TRACES_A_ROUND, SPANS_A_TRACE, CALLS_A_TRACE] = [25, 200, 6, 4];
/** Every trace id starts with this, and each round writes its own number over it. */
const MARK = "feedfacefeedface";
const TAGS = {
  "http.request.method": "GET",
  "url.path": "/api/cart/items",
  "url.scheme": "http",
  "network.peer.address": "10.0.1.17",
  "user_agent.original": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36",
};

const json = (write) => (spans) => Buffer.from(JSON.stringify(write(spans)));
const FORMATS = [
  { name: "OTLP protobuf", path: "/v1/traces", type: "x-protobuf", write: otlpProtobuf, ids: "hex", seconds: 60 },
  { name: "OTLP JSON", path: "/v1/traces", type: "json", write: json(otlp), ids: "latin1", seconds: 25 },
  { name: "Zipkin JSON", path: "/api/v2/spans", type: "json", write: json(zipkin), ids: "latin1", seconds: 25 },
];

/** Two bodies, which hold the two halves of each trace, the callee's first. */
function bodiesOf({ write, ids }) {
  // Spans from the future count when they arrive, so the bodies can be sent again and again.
  const future = Date.now() + 86_400_000;
  const spans = Array.from({ length: TRACES_A_ROUND }, (_, index) =>
    shopTrace(index + 1, future, 5 + index).map((span) => ({
      ...span,
      trace: MARK + span.trace.slice(MARK.length),
      service: `${span.service}-${index % APPLICATIONS}`,
      peer: span.peer && `${span.peer}-${index % APPLICATIONS}`,
      tags: TAGS,
    })),
  ).flat();
  const mark = Buffer.from(MARK, ids);
  return ["cart", "web"].map((half) => {
    const bytes = write(
      spans.filter(({ service }) => service.startsWith(half)).sort((a, b) => a.service.localeCompare(b.service)),
    );
    const places = [];
    for (let at = bytes.indexOf(mark); at >= 0; at = bytes.indexOf(mark, at + 1)) places.push(at);
    return (round) => {
      for (const at of places) bytes.write(round.toString(16).padStart(MARK.length, "0"), at, ids);
      return bytes;
    };
  });
}

async function startServer(side, folder) {
  const child = fork(join(import.meta.dirname, "ingest/server.js"), [side, folder], { execArgv: ["--expose-gc"] });
  const ended = once(child, "exit").then(() => Promise.reject(new Error(`the ${side} server ended`)));
  const answer = async () => (await Promise.race([once(child, "message"), ended]))[0];
  const port = await answer();
  return { port, ask: (question) => (child.send(question), answer()), stop: () => child.kill() };
}

/** Sends for `seconds` to all servers, and returns the spans sent and the time that it really took. */
function senderOf(format, token, servers) {
  const bodies = bodiesOf(format);
  const headers = { authorization: `Bearer ${token}`, "content-type": `application/${format.type}` };
  const post = async ({ port }, body) => {
    const answer = await fetch(`http://127.0.0.1:${port}${format.path}`, { method: "POST", headers, body });
    const text = await answer.text();
    if (!answer.ok) throw new Error(`${answer.status} ${text}`);
  };
  let round = 0;
  return async (seconds) => {
    const start = performance.now();
    let spans = 0;
    while (spans < seconds * SPANS_A_SECOND) {
      round++;
      for (const body of bodies.map((fill) => fill(round))) await Promise.all(servers.map((each) => post(each, body)));
      spans += TRACES_A_ROUND * SPANS_A_TRACE;
      await sleep(Math.max(0, start + (1000 * spans) / SPANS_A_SECOND - performance.now()));
    }
    return { spans, seconds: (performance.now() - start) / 1000 };
  };
}

const mebibytes = (bytes) => Math.round(bytes / 1024 ** 2);

/** CPU is measured over the last step, when traces close as fast as they open. */
async function measure(format, steps, folder) {
  await createSecrets(folder);
  const servers = await Promise.all(["ingest", "parse"].map((side) => startServer(side, folder)));
  const askAll = (question) => Promise.all(servers.map((server) => server.ask(question)));
  try {
    const send = senderOf(format, loadSpanSecrets(folder, false, {}).tokens[0], servers);
    const memory = [];
    let [spans, seconds, cores] = [0, 0, []];
    for (const step of steps) {
      const before = await askAll("cpu");
      const sent = await send(step);
      cores = (await askAll("cpu")).map((after, index) => (after - before[index]) / 1e6 / sent.seconds);
      [spans, seconds] = [spans + sent.spans, seconds + sent.seconds];
      const [ours, peer] = await askAll("memory");
      memory.push([Math.round(seconds), spans, ...[ours.heapUsed, ours.rss, peer.rss].map(mebibytes)]);
    }
    const counted = (await servers[0].ask("finish")) / ((spans / SPANS_A_TRACE) * CALLS_A_TRACE);
    const costs = [...cores, cores[0] / cores[1]].map((value) => value.toFixed(2));
    return { memory, speed: [format.name, Math.round(spans / seconds), `${(100 * counted).toFixed(2)}%`, ...costs] };
  } finally {
    for (const server of servers) server.stop();
  }
}

export async function run({ short, log }) {
  const results = [];
  for (const format of short ? FORMATS.slice(0, 1) : FORMATS) {
    log(format.name);
    const steps = short ? [0.5, 0.5] : [17, ...Array(Math.round((format.seconds - 17) / 8)).fill(8)];
    const folder = mkdtempSync(join(tmpdir(), "swarmopt-ingest-"));
    results.push(await measure(format, steps, folder).finally(() => rmSync(folder, { recursive: true })));
  }
  return [
    {
      title: "Span ingest at 20,000 spans a second",
      columns: ["Format", "Spans a second", "Calls counted", "Cores: ingest", "Cores: parse only", "Ratio"],
      rows: results.map(({ speed }) => speed),
    },
    {
      title: `Memory of span ingest, ${FORMATS[0].name}`,
      columns: ["Seconds", "Spans", "Live heap, MiB", "Resident, MiB", "Resident of parse only, MiB"],
      rows: results[0].memory,
    },
  ];
}
