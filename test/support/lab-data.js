import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { join } from "node:path";
import { CLI, finished, IMAGE, waitFor } from "./lab.js";

/** Stacks whose services write to volumes, and ways to look at those that share no code with the product. */

// It numbers its writes on from the volume's last, and tells the world outside of each start, write and end.
const WRITER = `
  [ -n "$BROKEN" ] && exit 3
  n=$(tail -n 1 $LOG 2>/dev/null); n=\${n:-0}
  echo "start $NODE $RELEASE $n" >>/outside/$NAME
  trap 'sleep $LINGER; echo "end $NODE $RELEASE $n" >>/outside/$NAME; exit 0' TERM
  while :; do n=$((n + 1)); echo $n >>$LOG; echo "wrote $NODE $RELEASE $n" >>/outside/$NAME; sleep 0.1; done`;

/** Runs swarmopt inside node `n`. With `--format json`, `json` is what it printed. */
export async function swarmoptOn(lab, n, ...args) {
  const result = await finished(lab.spawnOn(n, process.execPath, [CLI, ...args, "--data-dir", lab.dataDir]));
  return { ...result, json: result.stdout.startsWith("{") ? JSON.parse(result.stdout) : undefined };
}

export const volumeFolder = (lab, n, name) => `${lab.directory}/node${n}/data/volumes/${name}/_data`;

/** What a task would find under that name on a node. */
export async function volumeState(lab, n, name) {
  const volume = await lab.api(n, "GET", `/volumes/${name}`).catch(({ status }) => status);
  if (volume === 404) return "absent";
  if (volume.Options?.device) return "guard";
  return existsSync(volumeFolder(lab, n, name)) ? "open" : "closed";
}

export const volumeStates = (lab, name) => Promise.all(lab.numbers.map((n) => volumeState(lab, n, name)));

/** The tasks of removed jobs that Swarm has not removed within their grace period. */
async function orphanedJobs(lab, n) {
  for (let look = 0; ; look++) {
    const tasks = await lab.api(n, "GET", "/tasks");
    const services = (await lab.api(n, "GET", "/services")).map(({ ID }) => ID);
    const orphans = tasks.filter(
      ({ Spec, ServiceID }) => Spec.ContainerSpec?.Labels?.["swarmopt.job"] && !services.includes(ServiceID),
    );
    if (orphans.length === 0 || look === 100)
      return orphans.map(({ Status }) => `a ${Status.State} task of a removed job`);
    await sleep(200);
  }
}

/** Every object of a job in the swarm, and every file of a move in progress on a node. */
export async function leftovers(lab, n = 1) {
  const tasks = await orphanedJobs(lab, n);
  const lists = await Promise.all(
    ["services", "secrets", "configs", "networks"].map((part) => lab.api(n, "GET", `/${part}`)),
  );
  const objects = lists
    .flat()
    .map(({ Name, Spec, Scope }) => (Spec ? Spec.Name : `${Name} (a network of ${Scope} scope)`));
  const files = lab.numbers.flatMap((node) => {
    const folder = `${lab.directory}/node${node}/data/swarmopt`;
    return existsSync(folder) ? readdirSync(folder).map((name) => `node${node}/${name}`) : [];
  });
  return [
    ...tasks,
    ...objects.filter((name) => name.startsWith("swarmopt-job")),
    ...files.filter((name) => !name.includes("/copy-")),
  ];
}

export class WriterStack {
  release = 0;
  isOnHostNetwork = true;

  /** `services` maps each name to `{ volumes, log, linger, deploy, script }`, all optional. */
  constructor(lab, name, services = { db: {} }) {
    Object.assign(this, { lab, name, services, outside: join(lab.directory, "outside") });
    mkdirSync(this.outside, { recursive: true });
  }

  serviceSpec(key, environment) {
    const {
      volumes = [`${key}:/data`],
      log = "/data/log",
      linger = 0,
      deploy = {},
      script = WRITER,
    } = this.services[key];
    return {
      image: IMAGE,
      command: ["sh", "-c", script.replaceAll("$", "$$$$")],
      environment: {
        NAME: `${this.name}_${key}`,
        NODE: "{{.Node.Hostname}}",
        RELEASE: String(this.release),
        LOG: log,
        LINGER: String(linger),
        ...environment,
      },
      volumes: [...volumes, `${this.outside}:/outside`],
      deploy: {
        endpoint_mode: "dnsrr",
        restart_policy: { delay: "100ms" },
        update_config: { monitor: "500ms" },
        ...deploy,
        labels: { "swarmopt.ignore-mounts": "/outside", ...deploy.labels },
      },
    };
  }

  /** Each deploy is a new release, and so replaces every task. */
  async deploy({ environment, through = 1 } = {}) {
    this.release++;
    const services = Object.fromEntries(
      Object.keys(this.services).map((key) => [key, this.serviceSpec(key, environment)]),
    );
    const names = Object.values(services).flatMap(({ volumes }) => volumes.map((mount) => mount.split(":")[0]));
    // On an overlay network, Swarm waits 2 s before it stops a task.
    const networks = { default: { external: true, name: "host" } };
    const volumes = Object.fromEntries(names.filter((name) => !name.startsWith("/")).map((name) => [name, {}]));
    const file = join(this.lab.directory, `${this.name}.json`);
    writeFileSync(
      file,
      JSON.stringify({ version: "3.9", services, volumes, ...(this.isOnHostNetwork && { networks }) }),
    );
    await waitFor("the deploy to be taken", () =>
      this.lab.docker(through, "stack", "deploy", "--resolve-image=never", "-c", file, this.name),
    );
  }

  /** The first deploy, which goes to node `n` and names no node. */
  async deployOn(n) {
    const setOthers = async (availability) => {
      for (const other of this.lab.numbers.filter((each) => each !== n))
        await waitFor("a node's update", () =>
          this.lab.docker(1, "node", "update", `--availability=${availability}`, `node${other}`),
        );
    };
    await setOthers("pause");
    await this.deploy();
    for (const key of Object.keys(this.services)) {
      await this.writes(key, { node: n });
      await waitFor("Swarm to know that it runs", async () => (await this.taskIds(key)).length > 0);
    }
    await setOthers("active");
    return this;
  }

  story(key = "db") {
    const path = join(this.outside, `${this.name}_${key}`);
    const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
    return lines
      .map((line) => line.split(" "))
      .map(([what, node, release, number]) => ({ what, node, release: Number(release), number: Number(number) }));
  }

  /** Waits for a write that is yet to come. */
  writes(key = "db", { node, release = this.release, timeoutMs } = {}) {
    const seen = this.story(key).length;
    const isIt = (entry) =>
      entry.what === "wrote" && entry.release === release && (!node || entry.node === `node${node}`);
    return waitFor(`release ${release} of ${key} to write`, () => this.story(key).slice(seen).find(isIt), {
      timeoutMs,
      intervalMs: 50,
    }).catch(async (error) => {
      throw new Error(`${error.message}\n${await this.standing(key)}`);
    });
  }

  /** What Swarm says of the service and its tasks, for a failure's message. */
  async standing(key) {
    const { UpdateStatus, Spec } = await this.inspect(key);
    const tasks = (await this.lab.tasks(`${this.name}_${key}`)).map(
      ({ CreatedAt, NodeID, DesiredState, Status, Spec: { ContainerSpec, Placement } }) =>
        [CreatedAt, NodeID, DesiredState, Status.State, Status.Err, ContainerSpec.Env, Placement.Constraints].join(" "),
    );
    return [JSON.stringify({ UpdateStatus, Labels: Spec.Labels }), ...tasks.sort()].join("\n");
  }

  /** Each start that did not find the last write, or that came before the previous task had ended. */
  mishaps(key = "db") {
    const found = [];
    let [last, isRunning] = [0, false];
    for (const { what, node, number } of this.story(key)) {
      if (what === "start" && number < last) found.push(`started on ${node} with ${number} of ${last} writes`);
      if (what === "start" && isRunning) found.push(`started on ${node} beside another task`);
      if (what === "wrote") last = Math.max(last, number);
      if (what !== "wrote") isRunning = what === "start";
    }
    return found;
  }

  inspect = (key = "db") => this.lab.api(1, "GET", `/services/${this.name}_${key}`);
  taskIds = async (key = "db") => (await this.lab.runningTasks(`${this.name}_${key}`)).map(({ ID }) => ID);
  constraints = async (key = "db") => (await this.inspect(key)).Spec.TaskTemplate.Placement.Constraints ?? [];
  remove = () => this.lab.docker(1, "stack", "rm", this.name);
}

/** Gives a node more tasks than any other, so that Swarm picks it last. */
export async function makeBusiest(lab, n, replicas = 3) {
  const flags = [
    `--name=ballast${n}`,
    `--replicas=${replicas}`,
    `--constraint=node.hostname==node${n}`,
    "--stop-signal=KILL",
    "--network=host",
  ];
  await lab.docker(1, "service", "create", "-d", "--no-resolve-image", ...flags, IMAGE, "sleep", "1d");
  await waitFor("the ballast", async () => (await lab.runningTasks(`ballast${n}`)).length === replicas);
}
