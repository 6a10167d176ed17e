import { waitFor } from "../../test/support/lab.js";
import { wholeFootprint } from "../../test/support/lab-install.js";
import { importNodeImage } from "../../test/support/node-image.js";
import { checkCoverage, checkUninstall, statusesOf } from "./scene.js";

const settings = { agent: { interval: "2s" } };

/** Three managers and a worker. A second manager gets a daemon, and the first is demoted. */
export async function managers(scene) {
  const { lab, check } = scene;
  await importNodeImage(lab);
  const before = await wholeFootprint(lab);
  const sites = { 2: scene.site(2, { settings }), 1: scene.site(1, { settings }) };
  const install = async (n, what) => {
    const first = await sites[n].json("install", "--yes");
    const daemon = first.daemon.running ? undefined : await sites[n].startDaemon(first.daemon.command);
    const measured = await sites[n].measured();
    check(what, statusesOf(first), first.code === 0 && measured.length === 4);
    return daemon;
  };

  const firstDaemon = await install(2, "On one of three managers");
  const { findings } = await sites[2].json("doctor");
  const poor = findings.filter(({ check: name, status }) => ["managers", "agents"].includes(name) && status !== "ok");
  check(
    "`doctor` on agents and managers",
    poor.map(({ message }) => message).join(" ") || "content",
    poor.length === 0,
  );

  const since = Date.now() - 3000;
  await install(1, "On a second manager, with nothing copied");
  await checkCoverage(scene, sites[2], "The first daemon's data of the others through that", [1, 3, 4], since, 0.1);
  await checkCoverage(scene, sites[2], "Of its own node, which now has an agent too", [2], Date.now() - 6000, 0.1);

  const refusal = await sites[2].run("uninstall", "--yes");
  await firstDaemon.ended;
  check(
    "`uninstall` on one stops its daemon, and names the other",
    `exit ${refusal.code}`,
    refusal.stderr.includes(lab.address(1)),
  );
  await lab.docker(1, "node", "demote", "node2");
  await waitFor("the demotion", async () => !(await lab.api(1, "GET", `/nodes/${lab.nodeId(2)}`)).ManagerStatus);
  await install(1, "After that manager is demoted");
  const secrets = (await lab.api(1, "GET", "/secrets")).length;
  check("Its token is dropped", `${secrets} secret`, secrets === 1);
  const demoted = { ...before.nodes[lab.nodeId(2)], Role: "worker" };
  await checkUninstall(scene, sites[1], { ...before, nodes: { ...before.nodes, [lab.nodeId(2)]: demoted } });
}
