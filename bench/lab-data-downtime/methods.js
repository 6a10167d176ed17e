import { writeFileSync } from "node:fs";
import { swarmoptOn, volumeFolder } from "../../test/support/lab-data.js";
import { finished, waitFor } from "../../test/support/lab.js";

/** Three ways to take the service `db` and its volume from one node to another. The rivals are scripted, and never idle. */

async function shellOn(lab, n, script) {
  const { code, stderr } = await finished(lab.spawnOn(n, "bash", ["-o", "pipefail", "-c", script]));
  // rsync says 24 of a file that vanished.
  if (code !== 0 && code !== 24) throw new Error(`${script}: ${stderr}`);
}

async function edit(lab, change) {
  const { Spec, Version } = await lab.api(1, "GET", "/services/db");
  change(Spec);
  await lab.api(1, "POST", `/services/db/update?version=${Version.Index}`, Spec);
}

export async function stop(lab, n) {
  await edit(lab, (spec) => (spec.Mode.Replicated.Replicas = 0));
  const runs = ({ Labels }) => Labels["com.docker.swarm.service.name"] === "db";
  await waitFor("the stop", async () => !(await lab.api(n, "GET", "/containers/json")).some(runs), { intervalMs: 20 });
}

async function start(lab, to) {
  await shellOn(lab, to, `sync -f ${volumeFolder(lab, to, "db")}`);
  await edit(lab, (spec) => {
    spec.Mode.Replicated.Replicas = 1;
    spec.TaskTemplate.Placement.Constraints = [`node.hostname==node${to}`];
  });
}

async function listening(lab, n, port) {
  await waitFor("the port", async () => (await lab.script("exec", n, "ss", "-Hltn")).includes(`:${port} `));
}

async function tar(lab, from, to) {
  await lab.docker(to, "volume", "create", "db");
  const received = shellOn(
    lab,
    to,
    `sleep 1d | { busybox nc -l -p 7100; pkill -P $$ sleep; } | tar -x --numeric-owner -C ${volumeFolder(lab, to, "db")}; true`,
  );
  await listening(lab, to, 7100);
  await stop(lab, from);
  await shellOn(
    lab,
    from,
    `tar -cS --numeric-owner -C ${volumeFolder(lab, from, "db")} . >/dev/tcp/${lab.address(to)}/7100`,
  );
  await received;
  await start(lab, to);
}

async function rsync(lab, from, to) {
  await lab.docker(to, "volume", "create", "db");
  const config = `${lab.directory}/rsyncd.conf`;
  writeFileSync(
    config,
    `[db]\npath = ${volumeFolder(lab, to, "db")}\nread only = no\nuid = 0\ngid = 0\nreverse lookup = no\n`,
  );
  const daemon = lab.spawnOn(to, "bash", [
    "-c",
    `exec rsync --daemon --no-detach --port=7101 --config=${config} </dev/null`,
  ]);
  try {
    await listening(lab, to, 7101);
    // Blocks as large as a page of Postgres let it send least. Times are compared to the nanosecond, or it would lose writes.
    const flags = "-aHAX --numeric-ids --delete --inplace --block-size=8192 --modify-window=-1";
    const pass = () =>
      shellOn(lab, from, `rsync ${flags} ${volumeFolder(lab, from, "db")}/ rsync://${lab.address(to)}:7101/db/`);
    await pass();
    await shellOn(lab, to, `sync -f ${volumeFolder(lab, to, "db")}`);
    await pass();
    await stop(lab, from);
    await pass();
    await start(lab, to);
  } finally {
    daemon.stop();
  }
}

async function swarmopt(lab, from, to) {
  await edit(lab, (spec) => (spec.TaskTemplate.Placement.Constraints = []));
  const route = ["--from", `node${from}`, "--to", `node${to}`];
  const { json, stderr } = await swarmoptOn(lab, 1, "move", "db", ...route, "--with-data", "--yes", "--format", "json");
  if (!json?.ok) throw new Error(stderr);
  return { foreseen: json.preview.downtimeMs, bytes: json.preview.bytes };
}

/** Ours goes last, since its guards would be in the others' way. */
export const METHODS = { "Stop, `tar`, start": tar, "`rsync`: two live passes and a last": rsync, swarmopt };
