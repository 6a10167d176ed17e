// Runs inside the systemd machine. Each line that starts with "ROW " is the result of a scene.
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { sceneOf } from "./scenes.js";
import { Stage } from "./stage.js";

const KINDS = ["many threads", "direct writes", "cache at its memory limit", "hog alone"];
const SOCKET = "/run/docker.sock";
const env = { ...process.env, SWARMOPT_AGENT_INTERVAL: "2s" };

const swarmopt = (stdout, ...args) =>
  spawn(process.execPath, ["/job/dist/cli.js", ...args], { env, stdio: ["ignore", stdout, "inherit"] });

async function doctor() {
  return JSON.parse(await text(swarmopt("pipe", "doctor", "--format", "json").stdout)).contention.slowdowns;
}

/** An emulated CPU takes seconds to start a container, so each scene keeps one busy and one idle bystander. */
const scenes = KINDS.map((kind, index) => sceneOf(kind, 41 + index)).map((scene) => ({
  ...scene,
  others: [scene.others[0], scene.others.find(({ kind }) => kind === "sleep")],
}));

const daemon = swarmopt("ignore", "daemon");
try {
  const stage = new Stage({ hostname: "vm", manager: SOCKET, engine: SOCKET, doctor });
  await stage.play(scenes, (result) =>
    console.log(`ROW ${JSON.stringify({ ...result, interval: env.SWARMOPT_AGENT_INTERVAL })}`),
  );
} finally {
  daemon.kill("SIGKILL");
}
