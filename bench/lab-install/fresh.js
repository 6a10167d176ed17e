import { hideConnectionTable } from "../../test/support/kernel.js";
import { waitFor } from "../../test/support/lab.js";
import { wholeFootprint } from "../../test/support/lab-install.js";
import { kernelLimits, taskContainer } from "../../test/support/lab-limits.js";
import { importNodeImage } from "../../test/support/node-image.js";
import { deploy } from "../../test/support/workloads.js";
import { checkUninstall, seconds, statusesOf } from "./scene.js";

const shell = (script) => ({ flags: [], command: ["sh", "-c", `trap 'exit 0' TERM; (${script}) & wait`] });
const PATIENT = { timeoutMs: 60_000, intervalMs: 1000 };

/** With no config and every default, from the first command to the last. */
export async function fresh(scene) {
  const { lab, check, log } = scene;
  await lab.docker(1, "network", "create", "--driver", "overlay", "app");
  const flags = ["--network", "app", "--endpoint-mode", "dnsrr", "--constraint", "node.hostname==node2"];
  await Promise.all([
    importNodeImage(lab, lab.numbers.slice(1)),
    deploy(lab, "store", {
      flags: [...flags, "--label", "swarmopt.cpu-weight=500"],
      workload: shell("httpd -f -h /bin"),
    }),
    deploy(lab, "reader", { flags, workload: shell("while :; do wget -q -O /dev/null store/busybox; sleep 1; done") }),
  ]);
  await hideConnectionTable(lab, "reader");
  const [site, before, start] = [scene.site(1), await wholeFootprint(lab), Date.now()];

  const { code, stdout, stderr } = await site.run("install", "--yes");
  log(stdout + stderr);
  const measured = await site.measured();
  const took = Date.now() - start;
  const isWhole = code === 0 && measured.length === lab.numbers.length;
  check(
    `\`install --yes\` has all ${lab.numbers.length} nodes in \`top\``,
    `after ${seconds(took)}`,
    isWhole && took < 90_000,
  );

  await site.startDaemon(/^Next: (.* daemon.*)/m.exec(stdout)[1], PATIENT);
  const weight = async () => kernelLimits(lab, 2, await taskContainer(lab, 2, "store")).weight;
  await waitFor("the limit", async () => (await weight()) === 500, PATIENT).catch(() => {});
  check("A fixed limit, from the container", `weight ${await weight()}`, (await weight()) === 500);
  const traffic = async () => (await site.json("snapshot")).traffic[0];
  const flow = await waitFor("traffic", traffic, PATIENT).catch(() => undefined);
  check("Traffic, through the node's own conntrack", `${flow?.from} to ${flow?.to}`, flow?.to === "store");

  const again = await site.json("install", "--yes");
  const steps = again.steps.map(({ kind }) => kind).join();
  check("A second run only checks", statusesOf(again), again.code === 0 && steps === "wait");
  await checkUninstall(scene, site, before);
}
