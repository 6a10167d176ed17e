import { createInterface } from "node:readline";
import { waitFor } from "./lab.js";

const SERVER = `
  require("node:http").createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    console.log(JSON.stringify({ at: Date.now(), path: request.url, body }));
    response.end("ok");
  }).listen(8099, () => console.log("null"));`;

/** A webhook on node `n` of a lab. `messages(path)` gives what came to that path, each with the time that it did. */
export async function startLabWebhook(lab, n) {
  const child = lab.spawnOn(n, process.execPath, ["-e", SERVER]);
  const lines = [];
  createInterface({ input: child.stdout }).on("line", (line) => lines.push(JSON.parse(line)));
  await waitFor("the webhook", () => lines.length > 0);
  const messages = (path) =>
    lines
      .filter((line) => line?.path.split("?")[0] === path)
      .map(({ at, body }) => ({ ...JSON.parse(body), arrivedAt: at }));
  return { url: (path) => `http://${lab.address(n)}:8099${path}`, messages, stop: () => child.stop("SIGKILL") };
}
