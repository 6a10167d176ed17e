import { once } from "node:events";
import { createServer, request } from "node:http";

const WRITE = /^\/v[\d.]+\/(services|nodes|configs)\/([^/?]+)/;

/** Stands between one process and its engine. It changes nothing, and awaits `onWrite` before it answers a write. */
export async function startTap(socketPath, listenOn, onWrite) {
  async function relay(incoming, reply) {
    const { method, url: path, headers } = incoming;
    const at = Date.now();
    const sent = Buffer.concat(await incoming.toArray());
    const [, kind, id] = (method !== "GET" && WRITE.exec(path)) || [];
    const tell = (status) =>
      kind && onWrite({ at, end: Date.now(), kind, id, status, body: JSON.parse(sent.toString() || "{}") });
    const [answer] = await once(request({ socketPath, method, path, headers }).end(sent), "response").catch(
      async (error) => {
        await tell(0);
        throw error;
      },
    );
    const body = Buffer.concat(await answer.toArray());
    await tell(answer.statusCode);
    reply.writeHead(answer.statusCode, answer.headers).end(body);
  }
  const server = createServer((incoming, reply) => void relay(incoming, reply).catch(() => reply.destroy()));
  await once(server.listen(listenOn), "listening");
  return () => server.close().closeAllConnections();
}
