// Plays scenes on one node, and judges what doctor says of them.
import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const DEADLINE = 60_000;
/** Doctor is first asked this long after the aggressor starts, and then at this interval, since asking costs CPU too. */
const ASKING = { first: 10_000, every: 4000 };
const BASELINE = 3000;
const CALM = 16_000;

const MOUNTS = Object.entries({
  "/node": process.execPath,
  "/workload.mjs": join(import.meta.dirname, "workload.mjs"),
  "/lib": "/lib",
  "/lib64": "/lib64",
}).map(([Target, Source]) => ({ Type: "bind", Source, Target, ReadOnly: true }));

async function call(socketPath, method, path, body) {
  const sent = request({ socketPath, method, path, headers: { "content-type": "application/json" } });
  const [response] = await once(sent.end(body && JSON.stringify(body)), "response");
  const text = Buffer.concat(await response.toArray()).toString();
  if (response.statusCode >= 400) throw new Error(`${method} ${path}: ${text}`);
  return text;
}

async function until(what, probe) {
  for (const deadline = Date.now() + DEADLINE; Date.now() < deadline; await sleep(300)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`Timed out waiting for ${what}`);
}

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;
const castOf = ({ victim, aggressor, others }) => [victim, aggressor, ...others].filter(Boolean);

/**
 * A site has a `hostname`, the `manager`'s socket and the node's `engine`'s, and `doctor`, which gives the slowdowns.
 * For scenes of memory, `leaveRoom(mebibytes)` shrinks the node to what it holds and that much more.
 * It may have a `scratch` folder for the services' files, and work to do `beforeScene`.
 */
export class Stage {
  containers = new Map();

  constructor(site) {
    this.site = site;
  }

  async containerOf(name) {
    const filters = encodeURIComponent(JSON.stringify({ label: [`com.docker.swarm.service.name=${name}`] }));
    return JSON.parse(await call(this.site.engine, "GET", `/containers/json?filters=${filters}`))[0]?.Id;
  }

  logOf = (name) => call(this.site.engine, "GET", `/containers/${this.containers.get(name)}/logs?stdout=1`);

  async deploy({ name, limits, publishes, ...workload }) {
    const isAsleep = workload.kind === "sleep";
    const Command = isAsleep ? ["sleep", "1d"] : ["/node", "/workload.mjs", JSON.stringify(workload)];
    const { scratch } = this.site;
    const Mounts = scratch ? [...MOUNTS, { Type: "bind", Source: scratch, Target: "/tmp" }] : MOUNTS;
    await call(this.site.manager, "POST", "/services/create", {
      Name: name,
      TaskTemplate: {
        ContainerSpec: { Image: "lab/busybox", Command, Mounts, TTY: true, StopGracePeriod: 0 },
        Placement: { Constraints: [`node.hostname==${this.site.hostname}`] },
        Resources: { Limits: limits },
      },
      EndpointSpec: { Ports: publishes ? [{ TargetPort: 80, PublishMode: "host" }] : [] },
    });
    this.containers.set(name, await until(name, () => this.containerOf(name)));
    if (!isAsleep) await until(`${name} to be ready`, async () => (await this.logOf(name)).includes("ready"));
  }

  async wake(...services) {
    for (const { name, kind } of services)
      if (kind !== "sleep")
        await call(this.site.engine, "POST", `/containers/${this.containers.get(name)}/kill?signal=SIGUSR2`);
  }

  async clear(scene) {
    const names = castOf(scene).map(({ name }) => name);
    await Promise.all(names.map((name) => call(this.site.manager, "DELETE", `/services/${name}`)));
    for (const name of names) await until(`${name} to end`, async () => !(await this.containerOf(name)));
  }

  /** What the service itself measured, as [time, mean milliseconds of a request]. */
  async latenciesOf({ name }) {
    return Array.from((await this.logOf(name)).matchAll(/^(\d+) ([\d.]+)/gm), ([, at, ms]) => [+at, +ms]);
  }

  async slowdownsOf(scene) {
    const names = castOf(scene).map(({ name }) => name);
    return (await this.site.doctor()).filter(({ service }) => names.includes(service));
  }

  async playNoisy(scene, deployNext) {
    const { victim, aggressor, others, resource } = scene;
    // Containers that started later would take the little room that is left.
    if (resource === "memory") await deployNext();
    await this.wake(victim, ...others);
    await until("the victim's first requests", async () => (await this.latenciesOf(victim)).length > 0);
    await sleep(BASELINE - 1000);
    if (resource === "memory") this.site.leaveRoom(aggressor.mebibytes + 100);
    const start = Date.now();
    await this.wake(aggressor);
    await deployNext();
    await sleep(Math.max(0, start + ASKING.first - Date.now()));
    const isRight = (each) =>
      each.service === victim.name &&
      each.by[0]?.service === aggressor.name &&
      each.resource === resource &&
      each.node === this.site.hostname &&
      !each.minor;
    const seen = [];
    while (!seen.some(isRight) && Date.now() - start < DEADLINE) {
      await sleep(ASKING.every - (Date.now() % ASKING.every));
      seen.push(...(await this.slowdownsOf(scene)));
    }
    const seconds = (Date.now() - start) / 1000;
    const latencies = await this.latenciesOf(victim);
    const during = (from, to) => latencies.flatMap(([at, ms]) => (at > from && at <= to ? ms : []));
    if (resource === "memory") this.site.leaveRoom(Infinity);
    return {
      named: seen.find(isRight),
      seconds,
      wronglyBlamed: [...new Set(seen.flatMap(({ by }) => by.map(({ service }) => service)))].filter(
        (name) => name !== aggressor.name,
      ),
      before: median(during(0, start)),
      after: mean(during(start + 2000, Infinity)),
      messages: [
        ...new Map(seen.map((each) => [`${each.service} ${each.resource} ${each.cause}`, each.message])).values(),
      ],
    };
  }

  async playCalm(scene, deployNext) {
    await this.wake(...scene.others);
    // A cache writes its file first, which takes long on a slow disk.
    for (const cache of scene.others.filter(({ kind }) => kind === "lookup"))
      await until("the cache's first requests", async () => (await this.latenciesOf(cache)).length > 0);
    await Promise.all([deployNext(), sleep(CALM)]);
    const seen = await this.slowdownsOf(scene);
    const isFalseAlarm = ({ cause, minor, by }) => by.length > 0 || (!minor && cause !== "own-limit");
    return {
      falseAlarms: seen.filter(isFalseAlarm).map(({ message }) => message),
      ownLimits: seen.flatMap(({ service, limit }) => (limit ? `${service} ${limit.kind}` : [])),
      messages: seen.map(({ message }) => message),
    };
  }

  /** Each scene's services are deployed during the one before. */
  async play(scenes, onResult) {
    const deployed = [];
    const deployScene = (index) =>
      (deployed[index] ??= Promise.all((scenes[index] ? castOf(scenes[index]) : []).map((each) => this.deploy(each))));
    for (const [index, scene] of scenes.entries()) {
      await deployScene(index);
      await this.site.beforeScene?.();
      const deployNext = () => deployScene(index + 1);
      onResult({
        scene,
        ...(await (scene.victim ? this.playNoisy(scene, deployNext) : this.playCalm(scene, deployNext))),
      });
      await this.clear(scene);
    }
  }
}
