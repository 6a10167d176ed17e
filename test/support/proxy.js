import { once } from "node:events";
import { createServer, request } from "node:http";

/** A socket proxy in front of an engine. It lists each request in `seen`, and answers 403 unless `allows` it. */
export async function startProxy(socketPath, listenOn, allows = () => true) {
  const seen = [];
  const server = createServer((incoming, reply) => {
    const { method, url: path, headers } = incoming;
    seen.push({ method, path });
    if (!allows(method, path)) return void reply.writeHead(403).end("Request forbidden by administrative rules.");
    const forwarded = request({ socketPath, method, path, headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forwarded.on("error", () => reply.destroy()));
  });
  await once(server.listen(listenOn), "listening");
  return { seen, env: { DOCKER_HOST: `unix://${listenOn}` }, close: () => server.close().closeAllConnections() };
}
