// One side of a copy, in a process of its own, so that its memory can be told apart.
import { startReceiver } from "../../dist/job/copy/receiver.js";
import { connectSender } from "../../dist/job/copy/sender.js";

const key = Buffer.alloc(32, "benchmark");
let side;
const orders = {
  receive: async ({ folder }) => (side = await startReceiver({ port: 0, key, folders: [folder] })).port,
  connect: async ({ folder, ...options }) =>
    void (side = await connectSender({ host: "127.0.0.1", key, folders: [folder], onProgress() {}, ...options })),
  pass: (options) => side.pass(options),
  sealed: () => side.sealed,
  peakBytes: () => 1024 * process.resourceUsage().maxRSS,
};

process.on("message", async ([order, options]) => process.send({ answer: await orders[order](options) }));
process.on("disconnect", () => process.exit());
