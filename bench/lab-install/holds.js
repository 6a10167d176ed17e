import { waitFor } from "../../test/support/lab.js";
import { containerOf, HOG, VICTIM } from "../../test/support/lab-contention.js";
import { wholeFootprint } from "../../test/support/lab-install.js";
import { taskContainer } from "../../test/support/lab-limits.js";
import { importNodeImage } from "../../test/support/node-image.js";
import { deploy } from "../../test/support/workloads.js";
import { checkCoverage, checkUninstall, seconds, statusesOf } from "./scene.js";

const onWorker = (script) => ({ flags: ["--constraint", "node.hostname==node2"], command: ["sh", "-c", script] });

/** A hog beside a protected service, on a node whose agent is then killed, and replaced. */
export async function holds(scene) {
  const { lab, check } = scene;
  await Promise.all([importNodeImage(lab, [2]), deploy(lab, "victim", { workload: onWorker(VICTIM) })]);
  await deploy(lab, "hog", { workload: onWorker(HOG) });
  const hog = await containerOf(lab, 2, "hog");
  await hog.pause();
  const [site, before] = [scene.site(1, { settings: { agent: { interval: "2s" } } }), await wholeFootprint(lab)];
  const expect = async (what, probe) => {
    const start = Date.now();
    const found = await waitFor(what, probe, { timeoutMs: 40_000 }).catch(() => false);
    check(what, found ? `after ${seconds(Date.now() - start)}` : "never", found);
  };
  await site.startDaemon((await site.json("install", "--yes")).daemon.command);

  await hog.unpause();
  await expect("`doctor` names the hog, from the waiting that the container reads", async () =>
    (await site.json("doctor")).findings.some(({ message }) => /victim.*hog/.test(message)),
  );
  await site.run("set", "victim", "limits=auto");
  await expect("The hog is held back", hog.isHeld);

  const agent = await taskContainer(lab, 2, "swarmopt-agent");
  await lab.docker(2, "exec", agent, "sh", "-c", "kill -9 $(cat /proc/1/task/1/children)").catch(() => {});
  await expect("After kill -9 of the agent, the hold is lifted", () => !hog.isHeld());
  await expect("The next agent holds it again", hog.isHeld);

  await hog.pause();
  const since = Date.now();
  const rotated = await site.json("install", "--yes", "--rotate-secrets");
  check("A rotation", statusesOf(rotated), rotated.code === 0);
  await checkCoverage(scene, site, "The worker's data through it", [2], since - 2500, 0.1);
  await hog.unpause();
  await expect("The new agent holds it", hog.isHeld);
  await checkUninstall(scene, site, before);
}
