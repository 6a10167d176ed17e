// The daemon's watch for nodes that return, alone, so that every recovery is left to `swarmopt recover`.
import { setTimeout as sleep } from "node:timers/promises";
import { ReturningNodes } from "../../dist/control/data/returning.js";
import { connectSwarm } from "../../dist/docker/swarm.js";

process.stdin.on("end", () => process.exit(0)).resume();
const [swarm, { signal }] = [await connectSwarm(), new AbortController()];
const nodes = new ReturningNodes(swarm, { done: console.log, failed() {} });
void nodes.watch(signal);
for (; ; await sleep(2000))
  try {
    for await (const { of } of swarm.changes(signal)) if (of === "node") nodes.look();
  } catch {}
