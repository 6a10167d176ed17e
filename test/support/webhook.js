import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/**
 * A webhook on loopback. `answer(request)` gives `[status, headers]`, in its own time. `requests` are all that came, and
 * `taken` those that it accepted.
 */
export async function startWebhook(path = "/hook/s3cr3t-t0ken") {
  const hook = { requests: [], taken: [], answer: async () => [200] };
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming);
    const json = incoming.headers["content-type"] === "application/json" ? JSON.parse(body) : undefined;
    const request = { at: Date.now(), url: incoming.url, headers: incoming.headers, body, json };
    hook.requests.push(request);
    const [status, headers] = await hook.answer(request);
    if (status < 300) hook.taken.push(request);
    // As many servers do, it repeats the path in its answer.
    response.writeHead(status, headers).end(`No handler for ${incoming.url}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(hook, { origin, url: origin + path, close: () => server.close().closeAllConnections() });
}
