import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { IMAGE, waitFor } from "../../test/support/lab.js";

export const movable = (replicas, more) => ({ replicas, move: "overlap", order: "start-first", ...more });

const STACKS = {
  shop: {
    web: movable(4),
    api: movable(2),
    cache: movable(2, { order: "stop-first" }),
    slow: movable(2, { healthCheck: true }),
  },
  back: {
    queue: movable(2),
    mail: movable(2),
    clock: { replicas: 1, move: "restart", order: "stop-first" },
  },
  pinned: {
    data: movable(1, { volume: true }),
    never: movable(1, { move: "never" }),
    lone: { replicas: 1, order: "stop-first" },
  },
};

/** The host's network is the cheapest to start a task on. The memory gives the planners something to weigh. */
function composeService(service) {
  const { replicas, move, order, parallelism, healthCheck, volume, release, note, constraint, delayMs } = service;
  return {
    image: IMAGE,
    command: ["sh", "-c", "dd if=/dev/zero of=/dev/shm/fill bs=1M count=12; exec sleep 1d"],
    stop_signal: "SIGKILL",
    environment: { RELEASE: `${release}` },
    networks: ["host"],
    volumes: volume ? ["data:/data"] : [],
    healthcheck: healthCheck ? { test: ["CMD", "true"], interval: "1500ms", timeout: "1m" } : { disable: true },
    deploy: {
      replicas,
      labels: { note: `${note}`, ...(move && { "swarmopt.move": move }) },
      placement: { constraints: [constraint] },
      restart_policy: { delay: "200ms" },
      update_config: { order, parallelism, delay: `${delayMs}ms`, monitor: "100ms", failure_action: "continue" },
    },
  };
}

/** Each gives the docker flags of a change, and what the owner then expects. `serial` is new every time. */
const UPDATES = {
  scale: ({ replicas, least }) => {
    const next = replicas === least ? least + 1 : least;
    return [[`--replicas=${next}`], { replicas: next }];
  },
  release: (_, serial) => [[`--env-add=RELEASE=${serial}`], { release: serial }],
  label: (_, serial) => [[`--label-add=note=${serial}`], { note: serial }],
  delay: (_, serial) => [[`--update-delay=${serial}ms`], { delayMs: serial }],
  constraint: ({ constraint }, serial) => {
    const next = `node.labels.unused!=${serial}`;
    return [[`--constraint-rm=${constraint}`, `--constraint-add=${next}`], { constraint: next }];
  },
};

/** The swarm's user, who works with the docker client and notes what each command was meant to leave. */
export class Owner {
  serial = 1;

  constructor(stage, random, stacks = STACKS) {
    Object.assign(this, { stage, random, stacks });
    this.services = Object.entries(stacks).flatMap(([stack, services]) =>
      Object.entries(services).map(([key, service]) => ({
        ...service,
        stack,
        key,
        name: `${stack}_${key}`,
        pinned: stack === "pinned",
        least: service.replicas,
        parallelism: 2,
        release: 1,
        note: 1,
        delayMs: 1,
        constraint: "node.labels.unused!=1",
      })),
    );
  }

  /** Docker refuses a command that races another write, or finds no leader. The user then types it again. */
  async insist(facts, args) {
    const change = { ...structuredClone(facts), at: Date.now(), refusals: [] };
    this.stage.record.changes.push(change);
    await waitFor(
      `docker ${args.join(" ")}`,
      async () => {
        await this.stage.lab.docker(this.stage.manager(), ...args).catch((error) => {
          change.refusals.push(error.stderr);
          throw error;
        });
        return true;
      },
      { timeoutMs: 120_000, intervalMs: 300 },
    );
    change.end = Date.now();
  }

  deploy(stack) {
    const services = this.services.filter((service) => service.stack === stack);
    const file = `${this.stage.folder}/${stack}.json`;
    const compose = {
      version: "3.8",
      services: Object.fromEntries(services.map((service) => [service.key, composeService(service)])),
      networks: { host: { external: true, name: "host" } },
      volumes: { data: {} },
    };
    writeFileSync(file, JSON.stringify(compose));
    return this.insist({ kind: "deploy", services }, ["stack", "deploy", "--resolve-image=never", "-c", file, stack]);
  }

  deployAll = () => Promise.all(Object.keys(this.stacks).map((stack) => this.deploy(stack)));

  change(kind, service, n) {
    const serial = ++this.serial;
    if (kind === "node")
      return this.insist({ kind, node: this.stage.lab.nodeId(n), rack: serial, services: [] }, [
        "node",
        "update",
        `--label-add=rack=${serial}`,
        `node${n}`,
      ]);
    if (kind === "redeploy") service.release = serial;
    if (kind.endsWith("deploy")) return this.deploy(service.stack);
    const [flags, expected] = UPDATES[kind](service, serial);
    Object.assign(service, expected);
    return this.insist({ kind, services: [service] }, [
      "service",
      "update",
      "--detach",
      "--no-resolve-image",
      ...flags,
      service.name,
    ]);
  }

  /** Changes something every few seconds, mostly the very service or node that swarmopt has just written. */
  async run(signal, restMs) {
    const { random, stage } = this;
    const movables = this.services.filter((service) => !service.pinned);
    for (let deck = []; !signal.aborted; await sleep(restMs * (0.5 + random.next()), 0, { signal }).catch(() => {})) {
      if (deck.length === 0) deck = random.shuffle([...Object.keys(UPDATES), "scale", "deploy", "redeploy", "node"]);
      const kind = deck.pop();
      const step = kind === "node" ? "pause" : random.pick(["steer", "steer", "steer", "restore"]);
      const [other, node, lag] = [
        random.pick(movables),
        random.pick(stage.lab.numbers),
        random.pick([0, 0, 400, 1200]),
      ];
      const strike = (moment) => {
        const service = movables.find(({ name }) => name === moment?.name) ?? other;
        const fit = kind === "scale" && service.move === "restart" ? "release" : kind;
        return this.change(fit, service, stage.lab.nodeNumber(moment?.id) ?? node);
      };
      const suits = (moment) => moment.step === step;
      if (lag === 0) await stage.ambush(suits, 6000, strike);
      else await strike(await sleep(lag, await stage.ambush(suits, 6000, async (moment) => moment)));
    }
  }
}
