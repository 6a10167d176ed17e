// Builds the image, deploys the shipped stack on a lopsided lab, and leaves again as docs/guides/install.md says. Needs root.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Fleet } from "../test/support/fleet.js";
import { finished, startLab, waitFor } from "../test/support/lab.js";
import { footprint } from "../test/support/lab-footprint.js";
import { kernelLimits, taskContainer } from "../test/support/lab-limits.js";
import { deploy, steadyLoad } from "../test/support/workloads.js";
import { checksTable } from "./lab-package/checks.js";
import { ROOT } from "./lab-package/install.js";
import { buildImage, makeBases } from "./lab-stack/bases.js";

const PATIENT = { timeoutMs: 150_000, intervalMs: 1000 };
const SETTINGS = {
  agent: { interval: "2s" },
  load: { window: "20s", minHistory: "10s", staleAfter: "15s" },
  move: { settle: "0" },
  plan: { timeLimit: 2 },
  policy: { trigger: "always", cooldown: "0", serviceCooldown: "0", deployCooldown: "0" },
  daemon: { mode: "apply", schedule: "*/10 * * * * *" },
  // By rule, since a label would change the spec.
  services: [
    { name: "batch", "cpu-weight": 500, "io.write-bps": "5MB" },
    { name: "heavy", move: "overlap" },
  ],
};

const dataByNode = ({ stdout }) => JSON.parse(stdout).nodes.map((node) => node.data);
const allMeasured = (data) => data.every((each) => each === "measured");

const askFromNode2 = (lab, port, path) =>
  finished(lab.spawnOn(2, "busybox", ["wget", "-qO-", `http://${lab.address(1)}:${port}${path}`]));

async function deployWork(lab) {
  await lab.docker(1, "network", "create", "--driver=overlay", "shop");
  await Promise.all([
    deploy(lab, "heavy", { replicas: 6, on: [2], workload: steadyLoad(0.04, 60) }),
    deploy(lab, "batch", { on: [3], flags: ["--network=shop", "--endpoint-mode=dnsrr"] }),
  ]);
  for (const n of [2, 3]) await lab.cap(n, 1, 1024);
}

async function deployFiles(lab, etc, ...files) {
  const paths = files.flatMap((file) => ["-c", join(ROOT, "deploy", file)]);
  const args = ["stack", "deploy", "--resolve-image=never", ...paths, "swarmopt"];
  const { code, stderr } = await finished(lab.spawnOn(1, "docker", args, { env: { SWARMOPT_ETC: etc } }));
  if (code !== 0) throw new Error(stderr);
}

async function deployStack(lab, etc) {
  await lab.docker(1, "run", "--rm", "--volume", `${etc}:/etc/swarmopt`, "swarmopt", "init");
  writeFileSync(join(etc, "config.yaml"), JSON.stringify(SETTINGS));
  await deployFiles(lab, etc, "stack.yml");
}

async function checkRunning(lab, check) {
  const heavy = async () => {
    const tasks = await lab.runningTasks("heavy");
    return lab.numbers.map((n) => tasks.filter(({ NodeID }) => NodeID === lab.nodeId(n)).length);
  };
  const ours = async () => [...(await lab.tasks("swarmopt_controller")), ...(await lab.tasks("swarmopt_agent"))];
  const healthy = async () => (await ours()).filter(({ Status }) => Status.State === "running").length;
  const was = await heavy();
  await waitFor("the stack", async () => (await healthy()) === 3, PATIENT);
  const controller = () => taskContainer(lab, 1, "swarmopt_controller");
  const swarmopt = async (...args) =>
    finished(lab.spawnOn(1, "docker", ["exec", await controller(), "swarmopt", ...args]));
  const logs = async () => (await finished(lab.spawnOn(1, "docker", ["logs", await controller()]))).stderr;
  await waitFor("a plan to be applied", async () => (await logs()).includes('"plan applied"'), PATIENT);

  const is = await heavy();
  check(
    "Replicas of the heavy service, by node",
    `${was.join(" ")} → ${is.join(" ")}`,
    Math.max(...is) < Math.max(...was),
  );
  const data = dataByNode(await swarmopt("snapshot"));
  check("Each node's load", data.join(" "), allMeasured(data));
  const batch = await taskContainer(lab, 3, "batch");
  const { weight } = kernelLimits(lab, 3, batch);
  check("CPU weight that an agent set", weight, weight === 500);
  const counting = await lab.docker(3, "exec", batch, "cat", "/proc/sys/net/netfilter/nf_conntrack_acct");
  check("Byte counts in a task's network", counting, counting === "1");
  const page = await askFromNode2(lab, 7949, "/healthz");
  check("The dashboard, from another node", page.code === 0 ? "answers" : "closed", /refused/.test(page.stderr));
  const { findings } = JSON.parse((await swarmopt("doctor", "--format=json")).stdout);
  const daemon = findings.find((finding) => finding.check === "daemon");
  check("The controller's health, by doctor", daemon?.message, daemon?.status === "ok");
  const tasks = (await ours()).length;
  check("Tasks that the stack has ever had", tasks, tasks === 3 && (await healthy()) === 3);
  return swarmopt;
}

async function checkPublished(lab, etc, check) {
  await deployFiles(lab, etc, "stack.yml", "publish-dashboard.yml", "publish-spans.yml");
  const isUp = async () =>
    (await askFromNode2(lab, 7949, "/healthz")).code === 0 &&
    (await lab.runningTasks("swarmopt_controller")).length > 0;
  const answers = await waitFor("the dashboard", isUp, PATIENT).catch(() => false);
  check("The dashboard, once published", answers ? "answers" : "closed", answers);
  const status = /HTTP\/1.1 (\d+)/.exec((await askFromNode2(lab, 7948, "/v1/traces")).stderr)?.[1];
  check("The port for spans, once published", status ? `answers ${status}` : "closed", status !== undefined);
}

async function leave(lab, swarmopt, check) {
  const first = await swarmopt("uninstall", "--yes");
  check("uninstall, while the controller runs", `exit ${first.code}`, first.stderr.includes("Limits are reset"));
  await lab.docker(1, "stack", "rm", "swarmopt");
  const ours = (n) => lab.docker(n, "ps", "--quiet", "--filter=label=com.docker.stack.namespace=swarmopt");
  await waitFor("the stack to go", async () => (await Promise.all(lab.numbers.map(ours))).join("") === "", PATIENT);
  const mounts = ["--volume=/var/run/docker.sock:/var/run/docker.sock", "--volume=swarmopt_data:/var/lib/swarmopt"];
  const second = await lab.docker(1, "run", "--rm", ...mounts, "swarmopt", "uninstall", "--yes");
  check("uninstall, after docker stack rm", second.split("\n")[0], second.includes("Removed the config"));
}

/** The daemon runs on the manager itself, as it does under systemd. */
async function checkAgentsAlone(lab, folder, check) {
  const fleet = new Fleet(lab);
  const dataDir = ["--data-dir", mkdtempSync(join(folder, "data-"))];
  try {
    // The agents read this config too, and keep their data where the image says.
    await fleet.configure({ agent: SETTINGS.agent, load: SETTINGS.load, dataDir: undefined });
    fleet.start(1, "daemon", ...dataDir);
    await deployFiles(lab, fleet.folder, "agents.yml");
    let data;
    const reported = async () => {
      data = dataByNode(await fleet.run(1, "snapshot", ...dataDir));
      return allMeasured(data);
    };
    const holds = await waitFor("every node's load", reported, PATIENT).catch(() => false);
    check("Each node's load, with agents.yml beside a daemon on the host", data?.join(" "), holds);
  } finally {
    await fleet.stop();
  }
}

/** `folder` holds image.tar. */
export async function checkStack(lab, folder, log) {
  const rows = [];
  const check = (...row) => (rows.push(row), log(...row));
  await Promise.all(lab.numbers.map((n) => lab.docker(n, "load", "--input", join(folder, "image.tar"))));
  await deployWork(lab);
  const before = await footprint(lab);
  const etc = mkdtempSync(join(folder, "etc-"));
  await deployStack(lab, etc);
  const swarmopt = await checkRunning(lab, check);
  await checkPublished(lab, etc, check);
  await leave(lab, swarmopt, check);
  const after = await footprint(lab);
  const changed = Object.keys(before).filter((part) => !isDeepStrictEqual(before[part], after[part]));
  check("Changed: specs, nodes, configs, secrets or cgroups", changed.join(" ") || "none", changed.length === 0);
  await checkAgentsAlone(lab, folder, check);
  return rows;
}

export async function run({ log }) {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-stack-"));
  let lab;
  try {
    await makeBases(folder);
    lab = await startLab({ nodes: 3 });
    log("building the image");
    await buildImage(lab, folder);
    return [checksTable(`The shipped stack, built for ${process.arch}`, await checkStack(lab, folder, log))];
  } finally {
    await lab?.down();
    rmSync(folder, { recursive: true, force: true });
  }
}
