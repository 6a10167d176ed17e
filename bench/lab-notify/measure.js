import { setTimeout as sleep } from "node:timers/promises";
import { Fleet } from "../../test/support/fleet.js";
import { IMAGE, startLab, waitFor } from "../../test/support/lab.js";
import { startLabWebhook } from "../../test/support/lab-webhook.js";

const HOG = "sleep 2; exec dd if=/dev/zero of=/dev/null bs=64M count=1";
const SLOW = { timeoutMs: 120_000, intervalMs: 500 };

/** With default settings, on a manager and a worker. Times run from Docker's own stamp of the container's end. */
export async function measure(kills, log) {
  const lab = await startLab({ nodes: 2, name: "swarmopt-notify" });
  const fleet = new Fleet(lab);
  let hook;
  const deploy = (name, script) => {
    const flags = ["--limit-memory=32m", "--constraint=node.role==worker", "--restart-condition=none"];
    return lab.docker(
      1,
      "service",
      "create",
      "-d",
      "--no-resolve-image",
      `--name=${name}`,
      ...flags,
      IMAGE,
      "sh",
      "-c",
      script,
    );
  };
  const containerOf = async (name) => (await lab.tasks(name))[0].Status.ContainerStatus.ContainerID;
  const history = async () => JSON.parse((await fleet.run(1, "history", "--format", "json")).stdout).swarm;
  try {
    hook = await startLabWebhook(lab, 1);
    await fleet.configure({ notify: [{ url: hook.url("/hook") }] });
    const [daemon, agent] = [fleet.start(1, "daemon"), fleet.start(2, "agent")];
    await deploy("killed", "sleep 1d");
    await waitFor("both", () => daemon.logged("daemon started")[0] && agent.logged()[0], SLOW);
    await waitFor("a task", async () => (await lab.runningTasks("killed"))[0], SLOW);
    await lab.docker(2, "kill", await containerOf("killed"));

    const seconds = [];
    for (let kill = 1; kill <= kills; kill++) {
      const name = `hog${kill}`;
      await deploy(name, HOG);
      const isAbout = ({ alerts }) => alerts.some(({ kind, subject }) => kind === "oom" && subject === name);
      const { arrivedAt } = await waitFor(name, () => hook.messages("/hook").find(isAbout), SLOW);
      const { State } = await lab.api(2, "GET", `/containers/${await containerOf(name)}/json`);
      seconds.push((arrivedAt - Date.parse(State.FinishedAt)) / 1000);
      log(`${name}: at the webhook after ${seconds.at(-1)} s`);
      await sleep(1000 * kill);
    }
    const events = await history();
    const { ServerVersion, CgroupVersion } = await lab.api(2, "GET", "/info");
    const subjectsOf = (wanted) => events.filter(({ topic }) => topic === wanted).map(({ subject }) => subject);
    const told = hook.messages("/hook").flatMap(({ alerts }) => alerts.map(({ subject }) => subject));
    return {
      engine: ServerVersion,
      cgroup: CgroupVersion,
      seconds,
      oomKills: subjectsOf("oom"),
      crashes: subjectsOf("crash"),
      told,
    };
  } finally {
    hook?.stop();
    await fleet.stop();
    await lab.down();
  }
}
