// One service of the shop. It computes, perhaps writes, calls the next services in turn, and sends Zipkin spans.
import { randomBytes } from "node:crypto";
import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { createServer, get, request } from "node:http";
import { spin } from "./spin.js";

const { name, port, rounds, calls, writes, collector, token } = JSON.parse(process.argv[2]);
const file = writes && (await open("/tmp/journal", constants.O_CREAT | constants.O_WRONLY | constants.O_DIRECT));
// Direct I/O needs a buffer that starts on a page, as WebAssembly's memory does.
const block = new Uint8Array(new WebAssembly.Memory({ initial: 64 }).buffer).fill(1);
const spans = [];

function call(next, path, headers) {
  return new Promise((resolve, reject) => {
    get({ port: next, host: "127.0.0.1", path, headers }, (answer) => answer.resume().on("end", resolve)).on(
      "error",
      reject,
    );
  });
}

async function serve({ url, headers }) {
  const start = performance.now();
  const id = randomBytes(8).toString("hex");
  const traceId = headers["x-trace"] ?? id;
  spin(rounds);
  const bytes = Number(url.slice(1));
  if (file && bytes > 0) await file.write(block, 0, bytes, 0);
  for (const next of calls) await call(next, url, { "x-trace": traceId, "x-parent": id });
  spans.push({
    traceId,
    id,
    parentId: headers["x-parent"],
    kind: "SERVER",
    name: "order",
    timestamp: Math.round((performance.timeOrigin + start) * 1000),
    duration: Math.round((performance.now() - start) * 1000),
    localEndpoint: { serviceName: name },
  });
}

createServer({ keepAliveTimeout: 600_000 }, (asked, response) => {
  serve(asked).then(
    () => response.end(),
    () => response.writeHead(502).end(),
  );
}).listen(port);

setInterval(() => {
  if (spans.length === 0) return;
  const headers = { "content-type": "application/json", authorization: `Bearer ${token}` };
  request(collector, { method: "POST", headers }, (answer) => answer.resume())
    .on("error", () => {})
    .end(JSON.stringify(spans.splice(0)));
}, 500);
