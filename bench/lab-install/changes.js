import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "../../test/support/lab.js";
import { blockPort, wholeFootprint } from "../../test/support/lab-install.js";
import { kernelLimits, taskContainer } from "../../test/support/lab-limits.js";
import { importNodeImage } from "../../test/support/node-image.js";
import { deploy } from "../../test/support/workloads.js";
import { ROOT } from "../lab-package/install.js";
import { checkCoverage, checkUninstall, outcomeOn, seconds, statusesOf } from "./scene.js";

const SETTINGS = { agent: { interval: "2s" } };

/** Kills a run as soon as `hasCome`. */
async function interrupt(site, flags, hasCome) {
  const child = site.start(["install", "--yes", ...flags]);
  await waitFor("the moment", hasCome, { intervalMs: 10 });
  child.stop("SIGKILL");
  return (await child.ended).signal === "SIGKILL";
}

/** Node 3 has its port blocked, and node 4 has no image. */
async function faults({ lab, check, log }, site) {
  const unblock = await blockPort(lab, 3);
  const wasCut = await interrupt(site, [], async () => (await lab.api(1, "GET", "/configs")).length > 0);
  const start = Date.now();
  const { code, stdout } = await site.run("install", "--yes");
  log(stdout);
  const lineOf = (n) => new RegExp(`^node${n}: .*`, "m").exec(stdout)?.[0];
  check("Killed as it deploys, and run again", stdout.match(/^\d of .*/m)?.[0], wasCut && /^1 of 3/m.test(stdout));
  check(
    `A port that drops packets, after ${seconds(Date.now() - start)}`,
    lineOf(3),
    code === 1 && /port 7947/.test(lineOf(3)),
  );
  check("No image", lineOf(4), /cannot pull node:22-slim/.test(lineOf(4)));
  await Promise.all([unblock(), importNodeImage(lab, [4])]);
  const cured = await site.json("install", "--yes");
  check("Both cured", statusesOf(cured), cured.code === 0);
  await site.startDaemon(cured.daemon.command);
}

/** A copy of this package whose agent differs, as a new release's would. */
function nextRelease(folder) {
  for (const name of ["package.json", "dist", "config", "migrations", "models", "systemd"])
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  appendFileSync(join(folder, "dist/agent.cjs"), "// The next release.\n");
  return [process.execPath, join(folder, "dist/cli.js")];
}

async function upgrade(scene, site) {
  const { lab, check } = scene;
  const weight = async () => kernelLimits(lab, 2, await taskContainer(lab, 2, "batch")).weight;
  await waitFor("the limit", async () => (await weight()) === 500);

  let since = Date.now() - 3000;
  site.program = nextRelease(join(site.folder, "next"));
  const upgraded = await site.json("install", "--yes");
  check(
    "An upgrade",
    statusesOf(upgraded),
    upgraded.code === 0 && upgraded.steps.some(({ kind }) => kind === "agents"),
  );
  await checkCoverage(scene, site, "The workers' data through it", [2, 3, 4], since, 0.1);
  check("A fixed limit after it", `weight ${await weight()}`, (await weight()) === 500);

  since = Date.now() - 3000;
  const secrets = () =>
    ["agent.token", "server.pem", "dashboard.token"].map((name) => readFileSync(join(site.secretsDir, name), "utf8"));
  const old = secrets();
  const wasCut = await interrupt(site, ["--rotate-secrets"], () => secrets()[1] !== old[1]);
  const rotated = await site.json("install", "--yes");
  const isNew = secrets().every((text, index) => !text.includes(old[index].trim()));
  const kept = (await lab.api(1, "GET", "/secrets")).length;
  check(
    "A rotation, killed as it changes the certificate, and run again",
    statusesOf(rotated),
    wasCut && rotated.code === 0 && isNew && kept === 1,
  );
  const whole = await site.json("install", "--yes", "--rotate-secrets");
  check("A whole rotation", statusesOf(whole), whole.code === 0 && whole.rotation === "done");
  await checkCoverage(scene, site, "The workers' data through both", [2, 3, 4], since, 0.1);
  await checkCoverage(scene, site, "The manager's own", [1], since, 3);
}

async function comingAndGoing({ lab, check }, site) {
  const drain = await site.run("drain", "node3", "--yes");
  check(
    "`drain` neither waits for the agent nor names it",
    `exit ${drain.code}`,
    drain.code === 0 && !/swarmopt-agent/.test(drain.stdout + drain.stderr),
  );
  await lab.docker(4, "swarm", "leave");
  await waitFor(
    "node4 to be down",
    async () => (await lab.api(1, "GET", `/nodes/${lab.nodeId(4)}`)).Status.State === "down",
  );
  const result = await site.json("install", "--yes");
  const codes = [3, 4].map((n) => outcomeOn(result, n).code).join();
  check("A drained node and one that is down", statusesOf(result), result.code === 0 && codes === "drained,down");

  await lab.docker(1, "node", "update", "--availability", "active", "node3");
  await lab.docker(1, "node", "rm", lab.nodeId(4));
  const start = Date.now();
  await lab.docker(
    4,
    "swarm",
    "join",
    "--token",
    await lab.docker(1, "swarm", "join-token", "-q", "worker"),
    `${lab.address(1)}:2377`,
  );
  lab.ids[4] = (await lab.api(4, "GET", "/info")).Swarm.NodeID;
  await waitFor("both nodes", () => [3, 4].every((n) => site.coverage(n, start).samples > 0));
  const measured = await site.measured();
  check("A node that joins is measured", `after ${seconds(Date.now() - start)}`, measured.length === 4);
  const history = JSON.stringify(await site.json("history", "--all"));
  check(
    "The timeline never names the agent",
    `${history.length} characters read`,
    history.includes("node3") && !history.includes("swarmopt-agent"),
  );
}

/** Faults, an upgrade, rotations, and nodes that come and go, with a sample every 2 s. */
export async function changes(scene) {
  const { lab, check } = scene;
  const pinned = ["--constraint", "node.hostname==node2", "--label"];
  await Promise.all([
    importNodeImage(lab, [2, 3]),
    deploy(lab, "batch", { flags: [...pinned, "swarmopt.cpu-weight=500"] }),
  ]);
  const [site, before] = [scene.site(1, { settings: SETTINGS }), await wholeFootprint(lab)];
  const left = lab.nodeId(4);
  await faults(scene, site);
  await upgrade(scene, site);
  await comingAndGoing(scene, site);
  const { [left]: spec, ...others } = before.nodes;
  await checkUninstall(scene, site, { ...before, nodes: { ...others, [lab.nodeId(4)]: spec } }, "--purge");
  const files = [site.dataDir, site.secretsDir, site.config].filter((path) => existsSync(path));
  check("What `--purge` leaves", files.flatMap((path) => readdirSync(path)).join(" ") || "nothing", files.length === 0);
}
