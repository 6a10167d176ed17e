// Deploys public stack files with stand-ins that write to their volumes, counts the services that can move, and moves
// each one that has data. Needs root. ONLY=a,b runs some of them.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sourceRefusals, targetRefusals } from "../dist/cluster/gate.js";
import { Placement } from "../dist/cluster/placement.js";
import { parseSnapshot } from "../dist/cluster/snapshot-file.js";
import { Fleet } from "../test/support/fleet.js";
import { swarmoptOn, volumeFolder, volumeStates } from "../test/support/lab-data.js";
import { startLab, waitFor } from "../test/support/lab.js";
import { importNodeImage } from "../test/support/node-image.js";
import { deployStack, readStacks, removeServices } from "./lab-real-stacks/deploy.js";
import { installVolumePlugin } from "./lab-real-stacks/volume-plugin.js";

const SETTINGS = { agent: { interval: "2s", flows: false }, dashboard: { enable: false }, data: { keep: "never" } };
const isLocalVolume = ({ type, driver, shared, source }) =>
  type === "volume" && driver === "local" && !shared && source;
const writableBinds = ({ mounts }) =>
  mounts.flatMap(({ type, readOnly, source }) =>
    type === "bind" && !readOnly && !source.startsWith("/var/run") ? source : [],
  );

/** The services of which the gate would let a replica go to some other node. */
function freeIn(snapshot) {
  const placement = new Placement(parseSnapshot(snapshot));
  const canMove = (task) =>
    sourceRefusals(placement, task).length === 0 &&
    placement.snapshot.nodes.some(
      (node) => node.id !== task.node && targetRefusals(placement, placement, task, node).length === 0,
    );
  return [...new Set(placement.snapshot.tasks.filter(canMove).map(({ service }) => service))];
}

/** What an owner who wants everything to move would set. Each service's writable binds are folders that every node has. */
function consentTo(services, { binds }) {
  return services.map((service) => {
    const move =
      service.updateOrder === "start-first" ? "overlap" : service.mounts.some(isLocalVolume) ? "with-data" : "restart";
    return { name: service.name, move, ...(binds && { ignoreMounts: writableBinds(service) }) };
  });
}

class Trial {
  constructor(lab, fleet) {
    Object.assign(this, { lab, fleet });
  }

  async json(services, ...args) {
    const config = join(this.fleet.folder, "consent.yaml");
    writeFileSync(config, JSON.stringify({ ...SETTINGS, dataDir: this.lab.dataDir, services }));
    const { stdout, stderr } = await swarmoptOn(this.lab, 1, ...args, "--format", "json", "--config", config);
    if (stdout === "") throw new Error(stderr);
    return JSON.parse(stdout);
  }

  /** Each task appends the time to `written` in each of its volumes. */
  lines(n, volume) {
    const path = `${volumeFolder(this.lab, n, volume)}/written`;
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  async moveOne(snapshot, service, consent) {
    const { lab } = this;
    const [task] = await lab.runningTasks(service.name);
    const from = lab.nodeNumber(task.NodeID);
    const placement = new Placement(parseSnapshot(snapshot));
    const own = placement.snapshot.tasks.find((each) => each.service === service.name);
    const fits = (n) =>
      n !== from &&
      !targetRefusals(placement, placement, own, placement.nodes.get(lab.nodeId(n))).some(({ code }) =>
        ["constraint", "socket", "host-port"].includes(code),
      );
    const to = lab.numbers.findLast(fits) ?? lab.numbers.find((n) => n !== from);
    const volumes = service.mounts
      .filter((mount) => isLocalVolume(mount) && !mount.readOnly)
      .map(({ source }) => source);
    const before = volumes.map((volume) => this.lines(from, volume));
    const outcome = await this.json(
      consent,
      "move",
      service.name,
      "--from",
      `node${from}`,
      "--to",
      `node${to}`,
      "--with-data",
      "--yes",
    );
    if (!outcome.ok) return { refusal: outcome.message };
    const arrived = volumes.map((volume) => this.lines(to, volume));
    await waitFor(`${service.name} to write on after its earlier lines`, () =>
      volumes.every(
        (volume, index) =>
          before[index] !== "" &&
          this.lines(to, volume).startsWith(before[index]) &&
          this.lines(to, volume) !== arrived[index],
      ),
    );
    return { moved: outcome.preview.services };
  }

  async run(stack, log) {
    await deployStack(this.lab, stack, { writing: true });
    const seen = await waitFor("every service to be inspected", async () => {
      const snapshot = await this.json([], "snapshot");
      const paths = snapshot.services.flatMap(({ mounts }) =>
        mounts.flatMap(({ availableOn, source }) =>
          availableOn && source.startsWith(this.lab.directory) ? availableOn.length : [],
        ),
      );
      return (
        snapshot.services.every(({ inspected, mode }) => inspected || mode !== "replicated") &&
        paths.every((count) => count === this.lab.numbers.length) &&
        snapshot
      );
    });
    const running = seen.services.filter(
      ({ name, mode }) => mode === "replicated" && seen.tasks.some(({ service }) => service === name),
    );
    const withData = running.filter(({ mounts }) => mounts.some(isLocalVolume));
    const isStateless = (name) => !withData.some((service) => service.name === name);
    const consent = consentTo(running, { binds: true });
    const consenting = freeIn(await this.json(consentTo(running, {}), "snapshot")).filter(isStateless);
    const ignoring = freeIn(await this.json(consent, "snapshot")).filter(isStateless);
    const [moved, refusals] = [new Set(), []];
    for (const service of withData) {
      if (moved.has(service.name)) continue;
      const result = await this.moveOne(seen, service, consent);
      result.moved?.forEach((name) => moved.add(name));
      if (result.refusal) refusals.push(result.refusal);
    }
    const movedNow = withData.filter(({ name }) => moved.has(name));
    const perNode = seen.services
      .filter(({ mode }) => mode === "global")
      .flatMap(({ mounts }) => mounts.filter(isLocalVolume));
    for (const { source } of perNode)
      if ((await volumeStates(this.lab, source)).includes("guard"))
        throw new Error(`The per-node volume ${source} got a guard`);
    await removeServices(this.lab);
    const plain = movedNow.filter((service) => writableBinds(service).length === 0);
    const counts = [
      running.length,
      freeIn(seen).length,
      consenting.length + plain.length,
      ignoring.length + movedNow.length,
      withData.length,
      movedNow.length,
    ];
    log(stack.name, counts.join(" "), refusals.join(" "));
    return { name: stack.name, counts, refusals };
  }
}

export async function run({ data, short, log }) {
  if (data === undefined) throw new Error("There are no stack files");
  const stacks = ["stacks-with-data", "stacks"]
    .flatMap((folder) => readStacks(join(data, "data", folder)))
    .filter(({ name }) => (process.env.ONLY ?? (short ? "matomo" : name)).split(",").includes(name));
  const lab = await startLab({ nodes: 5, managers: 3, name: "swarmopt-stacks" });
  const fleet = new Fleet(lab);
  const plugins = [];
  try {
    await importNodeImage(lab);
    for (const driver of ["pxd", "glusterfs"]) plugins.push(await installVolumePlugin(lab, driver));
    await fleet.configure(SETTINGS);
    for (const n of lab.numbers) fleet.start(n, n === 1 ? "daemon" : "agent");
    const results = [];
    for (const stack of stacks)
      await new Trial(lab, fleet).run(stack, log).then(
        (result) => results.push(result),
        async ({ message, cause }) => {
          process.exitCode = 1;
          log(`${stack.name} FAILED: ${message} ${cause?.message ?? ""}`);
          await removeServices(lab);
        },
      );
    const totals = results[0].counts.map((_, column) =>
      results.reduce((total, { counts }) => total + counts[column], 0),
    );
    return [
      {
        title: "Services of public stacks that can move",
        columns: [
          "Stack",
          "Replicated and running",
          "By default",
          "With `move=`",
          "With `ignore-mounts` too",
          "Have a local volume",
          "Moved with it",
        ],
        rows: [...results.map(({ name, counts }) => [name, ...counts]), ["All", ...totals]],
        notes: results.flatMap(({ refusals }) => refusals),
      },
    ];
  } finally {
    await fleet.stop();
    await lab.down();
    plugins.forEach((plugin) => plugin.close());
  }
}
