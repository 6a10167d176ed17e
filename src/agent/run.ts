import { once } from "node:events";
import { UserError } from "../base/errors.js";
import { type Log, silentLog } from "../base/log.js";
import { rest } from "../base/rest.js";
import { SECOND } from "../base/units.js";
import type { Settings } from "../config/settings.js";
import type { DockerClient } from "../docker/client.js";
import type { Orders } from "../protocol/limits.js";
import { type OomKillReport, REPORT_LIMITS, type Reply, type Report, type Sample } from "../protocol/report.js";
import type { Token } from "../protocol/token.js";
import { type Address, Channel, parseAddress } from "./channel.js";
import { steadyNow } from "./counters.js";
import { Enforcer } from "./limits/enforcer.js";
import { type Deliver, Outbox } from "./outbox.js";
import { NodeSampler } from "./sampler.js";
import { FailureLog } from "./failure-log.js";

type Sampling = { sampler: NodeSampler; interval: number; log: Log; signal: AbortSignal };

/** What a stop allows for the last sample, and again for sending it. */
const LAST_SAMPLE_TIME = 1.5 * SECOND;
/** A sample of less time would be noise. */
const SHORTEST_SAMPLE = 0.5 * SECOND;

/** `work`, or no more than a moment of it. */
async function briefly(work: Promise<unknown>): Promise<void> {
  const over = new AbortController();
  await Promise.race([work, rest(LAST_SAMPLE_TIME, over.signal)]).finally(() => over.abort());
}

/**
 * Resolves soon after `signal` aborts, even while Docker keeps a call waiting. It ends on a sample of the time since
 * the one before, so that a restart loses none of that.
 */
async function keepSampling(sampling: Sampling, onSample: (sample: Sample) => void): Promise<void> {
  const { sampler, interval, log, signal } = sampling;
  const failureLog = new FailureLog(log, {
    failed: "Cannot measure this node",
    recovered: "Measuring this node again",
  });
  let isOver = false;
  const takeSample = async (): Promise<void> => {
    try {
      const sample = await sampler.sample();
      failureLog.cleared();
      if (sample && !isOver) onSample(sample);
    } catch (error) {
      failureLog.failed(error);
    }
  };
  const loop = async (): Promise<void> => {
    let due = steadyNow() + interval;
    if (!sampler.hasLooked) await takeSample();
    do {
      // A slow engine still gets a rest between rounds.
      const next = Math.max(due, steadyNow() + interval / 10);
      await rest(Math.min(interval / 10, SHORTEST_SAMPLE));
      await rest(Math.max(0, next - steadyNow()), signal);
      due = steadyNow() + interval;
      await takeSample();
    } while (!signal.aborted);
  };
  const looping = loop();
  if (!signal.aborted) await Promise.race([looping, once(signal, "abort")]);
  await briefly(looping);
  isOver = true;
}

type NodeSettings = Pick<Settings, "agent" | "dataDir">;

/** A node's sampler and enforcer, joined by the reports that go out and the replies that come back. */
class NodeWork {
  readonly enforcer: Enforcer;
  readonly outboxes = new Set<Outbox>();
  /** For a manager that is found later, as all are when the agent starts. */
  private recentKills: OomKillReport[] = [];

  constructor(
    readonly sampler: NodeSampler,
    client: DockerClient,
    settings: NodeSettings,
    log: Log,
  ) {
    const onChange = (): void => {
      sampler.watchClosely(this.enforcer.guarded);
      if (sampler.hasLooked) for (const outbox of this.outboxes) void outbox.flush();
    };
    this.enforcer = new Enforcer({ client, engine: sampler.engine, settings, log, onChange });
    sampler.follow((kills) => {
      for (const { service, taskId, cause, ended } of kills) log.info({ service, taskId, cause, ended }, "An OOM kill");
      this.recentKills = [...this.recentKills, ...kills].slice(-REPORT_LIMITS.oomKills);
      for (const outbox of this.outboxes) void outbox.postKills(kills);
    });
  }

  open(deliver: Deliver, failureLog: FailureLog): Outbox {
    const report: NodeSampler["report"] = async (samples, paths) => ({
      ...(await this.sampler.report(samples, paths)),
      limits: this.enforcer.enforcement,
    });
    const exchange: Deliver = async (build) => {
      const reply = await deliver(build);
      this.enforcer.take(reply.limits);
      return reply;
    };
    const outbox = new Outbox({ report }, exchange, failureLog);
    this.outboxes.add(outbox);
    if (this.recentKills.length > 0) void outbox.postKills(this.recentKills);
    return outbox;
  }

  close(outbox: Outbox): void {
    outbox.close();
    this.outboxes.delete(outbox);
  }

  post(sample: Sample): void {
    for (const outbox of this.outboxes) void outbox.post(sample);
  }

  /** Gives the reports that are on their way a moment to arrive. */
  finish(): Promise<void> {
    return briefly(Promise.all([...this.outboxes].map((outbox) => outbox.sent())));
  }
}

/**
 * Samples the daemon's own node and enforces its limits, until `signal` aborts. If `deliver` throws, it gets those
 * samples again. `command` runs alongside, and may give orders between reports.
 */
export async function sampleLocally(
  client: DockerClient,
  settings: NodeSettings,
  log: Log,
  deliver: (report: Report) => Reply,
  signal: AbortSignal,
  command?: (take: (orders: Orders | undefined, standBy: boolean) => void) => Promise<void>,
): Promise<void> {
  const sampler = await NodeSampler.create(client, settings.agent, log);
  const failureLog = new FailureLog(log, {
    failed: "Cannot store this node's samples",
    recovered: "Storing this node's samples again",
  });
  const stopped = new AbortController();
  const deliverUnlessStopped = (report: Report): Reply => {
    stopped.signal.throwIfAborted();
    return deliver(report);
  };
  const work = new NodeWork(sampler, client, settings, log);
  const outbox = work.open((build) => build().then(deliverUnlessStopped), failureLog);
  try {
    await Promise.all([
      keepSampling({ sampler, interval: settings.agent.interval, log, signal }, (sample) => work.post(sample)),
      work.enforcer.run(signal),
      command?.((orders, standBy) => {
        work.enforcer.standingBy = standBy;
        work.enforcer.take(orders);
      }),
    ]);
    await work.finish();
  } finally {
    stopped.abort();
    outbox.close();
    sampler.close();
  }
}

/** A connection and a backlog for each manager, so that one that is away holds up no other. */
class Managers {
  private readonly links = new Map<string, { channel: Channel; outbox: Outbox }>();

  constructor(
    private readonly work: NodeWork,
    private readonly tokens: () => Token[],
    private readonly log: Log,
  ) {}

  keepOnly(addresses: Address[]): void {
    const wanted = new Map(addresses.map((address) => [`${address.host}:${address.port}`, address]));
    for (const [manager, { channel, outbox }] of this.links) {
      if (wanted.has(manager)) continue;
      this.work.close(outbox);
      channel.close();
      this.links.delete(manager);
    }
    for (const [manager, address] of wanted) if (!this.links.has(manager)) this.add(manager, address);
  }

  private add(manager: string, address: Address): void {
    const messages = { failed: "Cannot report to a manager", recovered: "Reporting to a manager again" };
    const channel = new Channel(address);
    const failureLog = new FailureLog(this.log, messages, { manager });
    const outbox = this.work.open((build) => channel.send(this.tokens(), build), failureLog);
    this.links.set(manager, { channel, outbox });
    this.log.info({ manager }, "Found a manager");
  }
}

export type AgentOptions = {
  client: DockerClient;
  settings: NodeSettings;
  /** Called for each report, so that a new token takes effect without a restart. */
  tokens: () => Token[];
  log: Log;
  signal: AbortSignal;
  /** One that has looked at the node already. The first sample covers the time since then. */
  sampler?: NodeSampler;
};

/** Samples this node, reports to every manager and enforces the limits in their replies, until `signal` aborts. */
export async function runAgent(options: AgentOptions): Promise<void> {
  const { client, settings, tokens, log, signal } = options;
  const { agent } = settings;
  const configured = agent.managers.map((manager) => parseAddress(manager, agent.port));
  if (agent.source === "cgroup") await insistOnCgroups(client, agent);
  const sampler = options.sampler ?? (await NodeSampler.create(client, agent, log));
  const work = new NodeWork(sampler, client, settings, log);
  const managers = new Managers(work, tokens, log);
  try {
    const sampling = keepSampling({ sampler, interval: agent.interval, log, signal }, (sample) => {
      const found = sampler.managers.map((host) => ({ host, port: agent.port }));
      // An engine that is reconnecting names no manager, which is no reason to drop their backlogs.
      if (configured.length + found.length > 0) managers.keepOnly(configured.length > 0 ? configured : found);
      work.post(sample);
    });
    await Promise.all([sampling, work.enforcer.run(signal)]);
    await work.finish();
  } finally {
    managers.keepOnly([]);
    sampler.close();
  }
}

async function insistOnCgroups(client: DockerClient, agent: Settings["agent"]): Promise<void> {
  const trial = await NodeSampler.create(client, agent, silentLog);
  await trial.sample();
  if (trial.source === "docker-stats")
    throw new UserError(
      `agent.source is cgroup, but the node's cgroups cannot be read under ${agent.hostRoot}. Set agent.hostRoot, or agent.source to auto.`,
    );
}
