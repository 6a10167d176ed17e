// Random swarms on real engines. `capacity` forecasts the loss of a node or zone, which is then switched off.
import { sum } from "../dist/base/collections.js";
import { Random } from "../dist/base/random.js";
import { startOutageLab } from "../test/support/lab-capacity.js";

const NODES = 5;
const ZONES = { 2: "a", 3: "a", 4: "b", 5: "b" };
/** Each trial takes a loss with this verdict if its swarm has one, so that all three are put to the test. */
const VERDICTS = ["yes", "maybe", "no"];

function servicesOf(random) {
  const sometimes = (chance, value) => (random.next() < chance ? value : undefined);
  const share = () => random.pick([0, 0.05, 0.1, 0.2, 0.3, 0.45]);
  const replicated = Array.from({ length: 9 + random.below(4) }, () => ({
    replicas: random.pick([1, 1, 1, 2, 3]),
    cpu: share(),
    memory: share(),
    port: sometimes(0.2, 8080 + random.below(2)),
    maxReplicas: sometimes(0.25, 1),
    constraints: sometimes(0.25, [random.pick(["node.role==worker", "node.labels.zone==a", "node.labels.zone!=a"])]),
    spread: sometimes(0.25, "node.labels.zone"),
  }));
  return [{ cpu: 0.05, memory: 0.05 }, ...replicated];
}

/** The usual rule of thumb: what the lost tasks reserve is no more than the active nodes have free, in all. */
function fitsInTotal(specs, tasks, lost, open) {
  const reserved = (resource, counts) => sum(tasks.filter(counts).map(({ name }) => specs[name][resource]));
  return ["cpu", "memory"].every(
    (resource) =>
      reserved(resource, ({ node, name }) => lost.includes(node) && specs[name].replicas) <=
      open.length - reserved(resource, ({ node }) => open.includes(node)) + 1e-9,
  );
}

async function trial(stage, seed, log) {
  const { lab } = stage;
  const random = new Random(seed);
  const specs = Object.fromEntries(servicesOf(random).map((spec, index) => [`s${index}`, spec]));
  const names = new Map();
  for (const [name, spec] of Object.entries(specs)) names.set((await stage.create(name, spec)).ID, name);
  const before = await stage.settled();
  const paused = random.next() < 0.3 ? [1 + random.below(NODES)] : [];
  await stage.setAvailability("pause", ...paused);
  const tasks = (await lab.api(1, "GET", "/tasks"))
    .filter(({ Status }) => Status.State === "running")
    .map((task) => ({ name: names.get(task.ServiceID), node: lab.nodeNumber(task.NodeID) }));

  const losses = random.shuffle((await stage.capacity()).losses.filter(({ keepsQuorum }) => keepsQuorum));
  const loss = losses.find(({ fit }) => fit === VERDICTS[seed % 3]) ?? losses[0];
  const lost = loss.nodes.map(lab.nodeNumber);
  const after = await stage.switchOff(...lost);
  await stage.reset(...lost);

  const forecasts = loss.services.filter(({ service }) => specs[service].replicas);
  const goneOf = ({ service }) => before[service].running - after[service].running;
  const wrong = forecasts.filter((each) => goneOf(each) < each.missing.least || goneOf(each) > each.missing.most);
  const pending = sum(forecasts.map(({ service }) => after[service].pending - before[service].pending));
  const isRight = wrong.length === 0 && loss.fit !== (pending > 0 ? "yes" : "no");
  if (!isRight) log(JSON.stringify({ seed, specs, tasks, loss, before, after }));
  const open = lab.numbers.filter((n) => !lost.includes(n) && !paused.includes(n));
  return [
    seed,
    loss.place,
    sum(forecasts.map((each) => each.lost)),
    loss.fit,
    `${loss.ordersThatFit} of ${loss.orders}`,
    fitsInTotal(specs, tasks, lost, open) ? "yes" : "no",
    pending,
    `${forecasts.length - wrong.length} of ${forecasts.length}`,
    forecasts.filter(({ missing }) => missing.least === missing.most).length,
    isRight ? "yes" : "NO",
  ];
}

export async function run({ short, log, progress }) {
  const columns = [
    "Seed",
    "Switched off",
    "Tasks lost",
    "Said to fit",
    "Simulated orders that fit",
    "Fits by totals",
    "Left pending",
    "Services within the forecast",
    "Of them exact",
    "Right",
  ];
  const table = { title: "Forecasts of capacity, and what Swarm did", columns, rows: [] };
  const stage = await startOutageLab({ nodes: NODES, name: "swarmopt-capacity" });
  try {
    for (const [n, zone] of Object.entries(ZONES))
      await stage.lab.docker(1, "node", "update", "--label-add", `zone=${zone}`, `node${n}`);
    for (let seed = 1; seed <= (short ? 1 : 8); seed++) {
      table.rows.push(await trial(stage, seed, log));
      progress(table);
    }
  } finally {
    await stage.stop();
  }
  if (table.rows.some((row) => row.at(-1) !== "yes")) throw new Error("A forecast was wrong");
  return [table];
}
