// One side of the ingest benchmark, in a process of its own: "ingest" is the daemon's, and "parse" only parses.
import { createServer } from "node:http";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";

const [side, folder] = process.argv.slice(2);

async function startParser() {
  const { decodeOtlp } = await import("../../test/support/spans.js");
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    if (request.headers["content-type"] === "application/json") JSON.parse(body.toString());
    else decodeOtlp(body);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port };
}

async function startDaemonIngest() {
  const { silentLog } = await import("../../dist/base/log.js");
  const { settingsSchema } = await import("../../dist/config/settings.js");
  const { readApplications } = await import("../../dist/control/traces/applications.js");
  const { startIngest } = await import("../../dist/control/traces/ingest.js");
  const { startSpanServer } = await import("../../dist/server/span-server.js");
  const { Store } = await import("../../dist/store/store.js");
  const settings = settingsSchema.parse({ secretsDir: folder, daemon: { listen: "127.0.0.1" } });
  settings.spans.port = 0;
  const store = Store.open(folder, "write");
  const from = Date.now() - 1000;
  const ingest = await startIngest({
    settings,
    store,
    log: silentLog,
    services: async () => [],
    serve: startSpanServer,
  });
  const finish = async () => {
    await ingest.close();
    const { applications } = readApplications({ store, settings }, { from, to: Date.now() + 1000 });
    return applications
      .flatMap(({ apis, functions }) => [...apis, ...functions])
      .reduce((all, { response }) => all + response.count, 0);
  };
  return { port: ingest.port, finish };
}

const { port, finish } = await (side === "parse" ? startParser() : startDaemonIngest());
const answers = {
  finish,
  cpu: () => process.cpuUsage().user + process.cpuUsage().system,
  memory: () => {
    globalThis.gc();
    return process.memoryUsage();
  },
};
process.on("message", async (question) => process.send(await answers[question]()));
process.on("disconnect", () => process.exit());
process.send(port);
