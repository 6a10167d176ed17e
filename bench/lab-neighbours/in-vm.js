// Runs inside the systemd machine. Each line that starts with "ROW " is the result of a scene.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { parseSnapshot } from "../../dist/cluster/snapshot-file.js";
import { readContention } from "../../dist/control/contention.js";
import { Store } from "../../dist/store/store.js";
import { sceneOf } from "./scenes.js";
import { Stage } from "./stage.js";

const KINDS = ["many threads", "direct writes", "cache at its memory limit", "hog alone"];
const SOCKET = "/run/docker.sock";
const INTERVAL = 2000;
const env = { ...process.env, SWARMOPT_AGENT_INTERVAL: `${INTERVAL / 1000}s`, SWARMOPT_DAEMON_SCHEDULE: "0 0 1 1 *" };

const swarmopt = (stdio, ...args) => spawn(process.execPath, ["/job/dist/cli.js", ...args], { env, stdio });

/**
 * An emulated CPU takes half a minute to start a command, which would itself be the noisiest neighbour. So the swarm is
 * read before each scene, and what doctor would say is worked out in this process, by the function that it calls.
 */
let snapshot;
async function beforeScene() {
  snapshot = parseSnapshot(await json(swarmopt(["ignore", "pipe", "inherit"], "snapshot").stdout));
}
const doctor = () =>
  Store.using(
    "/var/lib/swarmopt",
    "read",
    (store) => readContention(store, { snapshot }, { agent: { interval: INTERVAL } }).slowdowns,
  );

/** An emulated CPU takes seconds to start a container, so each scene keeps one busy and one idle bystander. */
const scenes = KINDS.map((kind, index) => sceneOf(kind, 41 + index)).map((scene) => ({
  ...scene,
  others: [scene.others[0], scene.others.find(({ kind }) => kind === "sleep")],
}));

const daemon = swarmopt(["ignore", "ignore", "pipe"], "daemon");
try {
  await new Promise((resolve) =>
    createInterface({ input: daemon.stderr }).on("line", (line) => {
      console.log(line);
      if (line.includes("Measuring this node")) resolve();
    }),
  );
  const site = { hostname: "vm", manager: SOCKET, engine: SOCKET, scratch: "/job/scratch", beforeScene, doctor };
  // One at a time, so that none is deployed during another.
  for (const scene of scenes)
    await new Stage(site).play([scene], (result) =>
      console.log(`ROW ${JSON.stringify({ ...result, interval: env.SWARMOPT_AGENT_INTERVAL })}`),
    );
} finally {
  daemon.kill("SIGKILL");
}
