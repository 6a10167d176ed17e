import { once } from "node:events";
import { createServer } from "node:http";

/** Serves a simulated manager's answers on a socket, as Docker would. It takes no writes. */
export async function serveManager(engine, socket) {
  const answerTo = ({ pathname, searchParams }) => {
    const path = pathname.replace(/^\/v[\d.]+/, "");
    if (path === "/version") return { ApiVersion: engine.apiVersion, Version: engine.engineVersion };
    if (path === "/containers/json") return [];
    const found = engine.read(path, { filters: JSON.parse(searchParams.get("filters") ?? "{}") });
    if (path !== "/info") return found;
    // The daemon's own node is left out of the swarm, so that this machine's load is not mixed into a simulated node's.
    const node = { Name: "manager", NCPU: 1, MemTotal: 2 ** 30, KernelVersion: "", DockerRootDir: "/none" };
    return { ...node, Swarm: { ...found.Swarm, NodeID: "manager" } };
  };
  // The swarm never changes, so each answer is made once, and costs next to nothing after that.
  const bodies = new Map();
  const server = createServer({ keepAliveTimeout: 0 }, ({ method, url }, response) => {
    if (!bodies.has(url)) bodies.set(url, Buffer.from(JSON.stringify(answerTo(new URL(url, "http://docker"))) ?? ""));
    const found = method === "GET" && bodies.get(url).length > 0;
    response.writeHead(found ? 200 : 404, { "content-type": "application/json" });
    response.end(found ? bodies.get(url) : '{"message": "not found"}');
  });
  await once(server.listen(socket), "listening");
  return server;
}
