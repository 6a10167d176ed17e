/** The process that works out one slow answer. It only reads, and never speaks to Docker. */
import { constants, setPriority } from "node:os";
import { messageOf } from "../../base/errors.js";
import { collectEarly } from "../../base/heap.js";
import { Store } from "../../store/store.js";
import { SLOW_JOBS, type SlowReply, type SlowRequest } from "./slow-jobs.js";

async function answer({ job, dataDir, input }: SlowRequest): Promise<void> {
  const reply: SlowReply = await Store.using<unknown>(dataDir, "read", (store) =>
    SLOW_JOBS[job](store, input as never),
  ).then(
    (value) => ({ value }),
    (error: unknown) => ({ fault: messageOf(error) }),
  );
  process.send!(reply, () => process.exit());
}

collectEarly();
try {
  setPriority(constants.priority.PRIORITY_LOW);
} catch {
  // systemd's filter of system calls forbids it.
}
process.once("message", (request: SlowRequest) => void answer(request));
