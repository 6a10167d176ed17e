// One replica: it starts after a delay, computes for each request, and on SIGTERM finishes what it has begun.
import { createServer } from "node:http";
import { spin } from "./spin.js";

const [rounds, startSeconds] = process.argv.slice(2).map(Number);
const server = createServer(({ url }, response) => {
  if (url !== "/health") spin(rounds);
  response.end("ok");
});
setTimeout(() => server.listen(80), startSeconds * 1000);
process.on("SIGTERM", () => server.close(() => process.exit()));
