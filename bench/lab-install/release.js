import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "../../test/support/lab.js";
import { signal, wholeFootprint } from "../../test/support/lab-install.js";
import { kernelLimits, taskContainer } from "../../test/support/lab-limits.js";
import { importNodeImage } from "../../test/support/node-image.js";
import { deploy } from "../../test/support/workloads.js";
import { ROOT, sh } from "../lab-package/install.js";
import { checkCoverage, checkUninstall, outcomeOn, statusesOf } from "./scene.js";

const RELEASE = "f849eee1ff9789d7a53bf850f65cdc7d014e77c4";

/** Builds release 0.1.0 in `folder`, from this clone's history and with its dependencies. */
export async function buildRelease(folder) {
  mkdirSync(folder, { recursive: true });
  await sh("sh", ["-c", `git archive ${RELEASE} | tar -x -C "$0"`, folder], { cwd: ROOT });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  await sh(process.execPath, ["scripts/build.mjs"], { cwd: folder });
  return folder;
}

/** The release runs as its manual says: a daemon on node 1, and on node 2 an agent with a copied token. Node 3 has none. */
export async function overRelease(scene, folder) {
  const { lab, check } = scene;
  const old = [process.execPath, join(folder, "dist/cli.js")];
  await Promise.all([
    importNodeImage(lab, [2, 3]),
    deploy(lab, "batch", { flags: ["--constraint", "node.hostname==node2"] }),
  ]);
  const before = await wholeFootprint(lab);
  const settings = { agent: { interval: "2s" }, services: [{ name: "batch", cpuWeight: 500 }] };
  const [manager, worker] = [1, 2].map((n) => scene.site(n, { settings }));
  await manager.start(["init"], old).ended;
  cpSync(join(manager.secretsDir, "agent.token"), join(worker.secretsDir, "agent.token"));
  const [daemon, agent] = [manager.start(["daemon"], old), worker.start(["agent"], old)];
  const weight = async () => kernelLimits(lab, 2, await taskContainer(lab, 2, "batch")).weight;
  await waitFor("the release's limit", async () => (await weight()) === 500);
  const files = () =>
    [manager.config, join(manager.secretsDir, "server.pem")].map((path) => readFileSync(path, "utf8")).join();
  const [written, since] = [files(), Date.now() - 3000];

  const first = await manager.json("install", "--yes");
  check(
    "Beside the release's daemon and agent",
    statusesOf(first),
    first.code === 0 && outcomeOn(first, 2).by === "own agent",
  );
  const state = await lab.script("exec", 2, "ls", "/run/swarmopt-agent");
  check("The new agent there enforces nothing", state, state === "turn.sock");
  const refusal = await manager.run("install", "--yes", "--rotate-secrets");
  check("A rotation is refused", refusal.stderr.trim(), refusal.code === 1 && refusal.stderr.includes("node2"));

  await signal(daemon, "SIGTERM");
  await daemon.ended;
  await manager.startDaemon(first.daemon.command);
  await checkCoverage(scene, manager, "That node's data, through the daemon's upgrade", [2], since, 1);
  await signal(agent, "SIGTERM");
  await agent.ended;
  const second = await manager.json("install", "--yes");
  check("The old agent is stopped", statusesOf(second), second.code === 0 && outcomeOn(second, 2).by === "agent");
  // The release's agent sends no last sample as it stops.
  await checkCoverage(scene, manager, "That node's data, through the change of agents", [2], since, 3);
  check(
    "The config, the secrets and the limit are kept",
    `weight ${await weight()}`,
    files() === written && (await weight()) === 500,
  );
  await checkUninstall(scene, manager, before);
}
