import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { leftovers, swarmoptOn, volumeFolder, volumeStates, WriterStack } from "../support/lab-data.js";
import { finished, IMAGE, startLab, waitFor } from "../support/lab.js";
import { importNodeImage } from "../support/node-image.js";
import { IS_SHORT } from "../support/short.js";
import { describeTree, makeAwkwardTree, treeDifferences } from "../support/trees.js";

let lab;
const swarmopt = (...args) => swarmoptOn(lab, 1, ...args);
const move = (service, from, to, ...flags) =>
  swarmopt("move", service, "--from", `node${from}`, "--to", `node${to}`, "--with-data", ...flags);

/** The nodes share this machine's files, so a folder that is each node's own is a mount there. */
async function giveEachNode(path) {
  mkdirSync(path, { recursive: true });
  for (const n of lab.numbers) {
    mkdirSync(`${path}${n}`);
    await lab.script("exec", n, "mount", "--bind", `${path}${n}`, path);
  }
}

beforeAll(async () => {
  lab = await startLab();
  await importNodeImage(lab);
});
afterAll(() => lab?.down());

test("services that share a volume move together, with a declared bind mount and every kind of file", async () => {
  const srv = `${lab.directory}/srv`;
  await giveEachNode(srv);
  mkdirSync(`${srv}2/uploads`);
  const shop = new WriterStack(lab, "shop", {
    db: { volumes: ["db:/data", "files:/files"] },
    web: {
      volumes: ["files:/files", `${srv}/uploads:/data`],
      deploy: { labels: { "swarmopt.move-binds": `${srv}/uploads` } },
    },
  });
  await shop.deployOn(2);
  makeAwkwardTree(volumeFolder(lab, 2, "shop_files"));
  const files = describeTree(volumeFolder(lab, 2, "shop_files"));

  const impatient = await move("shop_db", 2, 3, "--dry-run", "--max-downtime", "1s");
  expect(impatient.stderr).toContain("over the limit of 1 s");
  const dry = await move("shop_db", 2, 3, "--dry-run");
  expect(dry.stdout, dry.stderr).toMatch(/^shop_\w+, shop_\w+ will be down for about \d+ s/);
  expect(await volumeStates(lab, "shop_db")).toEqual(["absent", "open", "absent"]);

  const { json, stderr } = await move("shop_db", 2, 3, "--yes", "--format", "json");
  expect(json, stderr).toMatchObject({ ok: true, status: "landed", copied: { files: expect.any(Number) } });
  for (const key of ["db", "web"]) {
    await shop.writes(key, { node: 3 });
    expect(shop.mishaps(key)).toEqual([]);
    const { Spec, PreviousSpec } = await shop.inspect(key);
    expect([Spec, PreviousSpec].map(({ Mode }) => Mode.Replicated.Replicas)).toEqual([1, 1]);
  }
  expect(treeDifferences(files, volumeFolder(lab, 3, "shop_files"))).toEqual([]);
  expect((await lab.api(3, "GET", "/volumes/shop_db")).Labels).toEqual({ "com.docker.stack.namespace": "shop" });
  expect(await volumeStates(lab, "shop_files")).toEqual(["guard", "guard", "open"]);
  expect([readdirSync(`${srv}2`), readdirSync(`${srv}3`), await leftovers(lab)]).toEqual([
    [".swarmopt"],
    ["uploads"],
    [],
  ]);

  await lab.docker(2, "system", "prune", "--force", "--volumes");
  const { copies } = (await swarmopt("data", "shop_db", "--format", "json")).json.data.find(
    ({ source }) => source === "shop_files",
  );
  expect(copies).toMatchObject([{ node: "node2", kind: "moved" }]);
  expect(treeDifferences(files, copies[0].path)).toEqual([]);
  expect((await swarmopt("data", "prune", "--yes")).stdout).toContain("Deleted 3 old copies");
  expect([existsSync(`${lab.directory}/node2/data/swarmopt`), readdirSync(`${srv}2`)]).toEqual([false, []]);
  await shop.remove();
});

test("a move is refused with its cause, and the service runs on", async () => {
  const blog = await new WriterStack(lab, "blog").deployOn(1);
  const [tasks, { Spec }] = [await blog.taskIds(), await blog.inspect()];
  expect((await swarmopt("move", "blog_db", "--from", "node1", "--to", "node2")).stderr).toContain("add --with-data");
  expect((await move("blog_db", 1, 2)).stderr).toContain("Add --yes");

  await lab.docker(2, "volume", "create", "blog_db");
  await lab.docker(1, "run", "-d", "--name=backup", "--network=none", "--volume=blog_db:/data", IMAGE, "sleep", "1d");
  const { code, json } = await move("blog_db", 1, 2, "--yes", "--format", "json");
  expect([code, json.status]).toEqual([1, "refused"]);
  expect(json.message).toContain("node2 already has a volume named blog_db");
  expect(json.message).toContain("the container backup on node1 uses blog_db too");
  await Promise.all([lab.docker(2, "volume", "rm", "blog_db"), lab.docker(1, "rm", "--force", "backup")]);
  expect([await blog.taskIds(), (await blog.inspect()).Spec, await leftovers(lab)]).toEqual([tasks, Spec, []]);
  await blog.remove();
});

test.skipIf(IS_SHORT)("too little room is refused, and so is a bind mount that is not declared", async () => {
  const small = `${lab.directory}/small`;
  await giveEachNode(small);
  await lab.script("exec", 3, "mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", small);
  mkdirSync(`${small}1/data`);
  writeFileSync(`${small}1/data/large`, Buffer.alloc(10 * 1024 ** 2, 1));
  const big = await new WriterStack(lab, "big", { db: { volumes: [`${small}/data:/data`] } }).deployOn(1);
  expect((await move("big_db", 1, 3, "--yes")).stderr).toContain(`swarmopt set big_db move-binds=${small}/data`);
  expect((await swarmopt("set", "big_db", `move-binds=${small}/data`)).code).toBe(0);
  expect((await move("big_db", 1, 3, "--yes")).stderr).toContain("node3 has too little room: 8.0 MiB is free");
  expect(big.story().filter(({ what }) => what === "start")).toHaveLength(1);
  await big.remove();
});

test.skipIf(IS_SHORT)("a move that is paused as it copies leaves the service and the nodes as they were", async () => {
  const wiki = await new WriterStack(lab, "wiki").deployOn(1);
  const [tasks, { Spec }] = [await wiki.taskIds(), await wiki.inspect()];
  const path = `${volumeFolder(lab, 1, "wiki_db")}/large`;
  execFileSync("dd", ["if=/dev/urandom", `of=${path}`, "bs=1M", "count=8", "status=none"]);
  const moving = move("wiki_db", 1, 2, "--yes", "--rate", "1MB/s", "--format", "json");
  await waitFor("the copy", async () => (await leftovers(lab)).some((name) => name.startsWith("node1/move-")));
  await swarmopt("pause");
  const { json } = await moving;
  await swarmopt("resume");
  expect(json).toMatchObject({
    ok: false,
    status: "aborted",
    message: expect.stringContaining("Its data is on node1, as before"),
  });
  expect([await wiki.taskIds(), (await wiki.inspect()).Spec, await leftovers(lab)]).toEqual([tasks, Spec, []]);
  expect(await volumeStates(lab, "wiki_db")).toEqual(["open", "absent", "absent"]);
  await wiki.remove();
});

test.skipIf(IS_SHORT)(
  "a service that used up its restarts on the closed volume runs again after the recovery",
  async () => {
    const deploy = { restart_policy: { delay: "100ms", max_attempts: 1 } };
    const jobs = await new WriterStack(lab, "jobs", { db: { deploy } }).deployOn(2);
    const request = {
      kind: "move-with-data",
      service: "jobs_db",
      from: lab.nodeId(2),
      to: lab.nodeId(3),
      observed: true,
      killAfter: "close",
    };
    await finished(
      lab.spawnOn(1, process.execPath, [
        join(import.meta.dirname, "../support/lab-action.js"),
        JSON.stringify(request),
      ]),
    );
    await lab.docker(2, "kill", await lab.docker(2, "ps", "-q", "--filter=name=jobs_db"));
    await waitFor("Swarm to give up", async () =>
      (await lab.tasks("jobs_db")).every(({ DesiredState }) => DesiredState === "shutdown"),
    );
    const { code, stderr } = await swarmopt("recover");
    expect(code, stderr).toBe(0);
    await jobs.writes("db", { node: 2, timeoutMs: 5000 });
    expect(await leftovers(lab)).toEqual([]);
    await jobs.remove();
  },
);

test.skipIf(IS_SHORT)("where the overlay network does not carry, the copy takes the nodes' own", async () => {
  const mail = await new WriterStack(lab, "mail").deployOn(1);
  const rule = (verb) => lab.script("exec", 2, "iptables", verb, "INPUT", "-p", "udp", "--dport", "4789", "-j", "DROP");
  await rule("-I");
  const { stdout, stderr } = await move("mail_db", 1, 2, "--yes");
  await rule("-D");
  expect(stdout, stderr).toContain("Moved mail_db with its data");
  await mail.writes("db", { node: 2 });
  expect([mail.mishaps(), await leftovers(lab)]).toEqual([[], []]);
  await mail.remove();
});

test.skipIf(IS_SHORT)("a plan moves a service that consents, and an unattended run waits for a window", async () => {
  const news = await new WriterStack(lab, "news", {
    db: { deploy: { labels: { "swarmopt.move": "with-data" } } },
  }).deployOn(1);
  expect((await swarmopt("data", "keep", "news_db", "--yes")).code).toBe(0);
  const snapshot = (await swarmopt("snapshot", "--format", "json")).json;
  expect(snapshot.services.find(({ name }) => name === "news_db")).toMatchObject({
    keptOn: lab.nodeId(1),
    dataBytes: expect.any(Number),
  });
  const unattended = await swarmopt(
    "rebalance",
    "--dry-run",
    "--allow-estimates",
    "--trigger",
    "always",
    "--format",
    "json",
  );
  expect(unattended.stdout).toContain("only inside a maintenance window");

  const [task] = await news.taskIds();
  const moves = [
    { task, service: "news_db", from: lab.nodeId(1), to: lab.nodeId(2), method: "with-data", reason: "a test" },
  ];
  const plan = `${lab.directory}/plan.json`;
  writeFileSync(
    plan,
    JSON.stringify({ version: 1, swarmId: snapshot.swarmId, createdAt: new Date().toISOString(), moves }),
  );
  const { stdout, stderr } = await swarmopt("apply", plan, "--yes");
  expect(stdout, stderr).toContain("Moved news_db with its data from node1 to node2.");
  await news.writes("db", { node: 2 });
  expect(news.mishaps()).toEqual([]);
  expect(readFileSync(`${volumeFolder(lab, 2, "news_db")}/log`, "utf8")).toMatch(/^1\n2\n/);
});
