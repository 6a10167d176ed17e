import { gunzipSync } from "node:zlib";
import { messageOf } from "../base/errors.js";
import { HOST_ROOT, type Order } from "../protocol/job.js";
import { prune } from "./copies.js";
import { layGuards } from "./guards.js";
import { close, discard, open, reopen, retire } from "./handover.js";
import { Layout } from "./host.js";
import { tell } from "./output.js";
import { receive } from "./receive.js";
import { sendData } from "./send.js";
import { survey } from "./survey.js";

/** The program of a one-off job. It is bundled into one file, which reaches the node as a Docker config. */

async function carryOut(order: Order): Promise<unknown> {
  // As process 1 it ignores the signal otherwise, which lets the short orders end whole.
  if (["survey", "send", "receive"].includes(order.do)) process.on("SIGTERM", () => process.exit(1));
  const layout = await Layout.read();
  if (order.do === "survey") return survey(layout, order);
  if (order.do === "guard") return layGuards(layout, order);
  if (order.do === "receive") return receive(layout, order);
  if (order.do === "send") return sendData(layout, order);
  if (order.do === "prune") return prune(layout, order.copies);
  return { close, reopen, retire, open, discard }[order.do](layout, order);
}

function end(code: number): void {
  tell("end", code);
  process.stdout.write("", () => process.exit(code));
}

carryOut(JSON.parse(gunzipSync(Buffer.from(process.argv[2]!, "base64")).toString()) as Order).then(
  (result) => {
    tell("result", result);
    end(0);
  },
  (error: unknown) => {
    tell("fault", messageOf(error).replaceAll(`${HOST_ROOT}/`, "/").slice(0, 2000));
    end(1);
  },
);
