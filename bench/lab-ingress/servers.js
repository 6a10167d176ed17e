// One replica with five servers, one for each way of stopping, so that the same moves try them all.
// It imports only from Node, since its text is the service's command. The process ends when Swarm kills it.
import { createServer } from "node:http";

const ANSWER_MILLISECONDS = 100;
const MOST_CONNECTION_MILLISECONDS = 2000;

function serve(port, isLastRequest = (_socket) => false) {
  const server = createServer(({ socket }, response) => {
    setTimeout(() => {
      if (isLastRequest(socket)) response.setHeader("connection", "close");
      response.end("ok");
    }, ANSWER_MILLISECONDS);
  });
  server.keepAliveTimeout = 60_000;
  return server.listen(port);
}

// The service has `stop_signal: SIGCONT`. The first three servers take that for their stop signal, and stand for
// services without the setting. The last two know only SIGTERM, at which they would exit at once.
const onStopSignal = (stop) => process.on("SIGCONT", stop);
process.on("SIGTERM", () => process.exit());

// As the kernel does for a process that exits.
const exiting = serve(8001);
onStopSignal(() => exiting.close().closeAllConnections());

// The usual graceful stop: no more connections, idle ones closed, and the others closed after their answer.
const closing = serve(8002, () => !closing.listening);
onStopSignal(() => closing.close());

// It serves on, and tells each client to leave with its next answer.
let isStopping = false;
serve(8003, () => isStopping);
onStopSignal(() => (isStopping = true));

// Its connections outlive the grace period.
serve(8004);

// It always ends a connection that has reached an age.
const openedAt = new WeakMap();
serve(8005, (socket) => Date.now() - openedAt.get(socket) > MOST_CONNECTION_MILLISECONDS).on("connection", (socket) =>
  openedAt.set(socket, Date.now()),
);

createServer((_request, response) => response.end("ok")).listen(80);
