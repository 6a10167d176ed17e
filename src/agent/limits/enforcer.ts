import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { indexBy } from "../../base/collections.js";
import type { Log } from "../../base/log.js";
import { SECOND } from "../../base/units.js";
import type { Settings } from "../../config/settings.js";
import type { DockerClient } from "../../docker/client.js";
import type { EngineFacts } from "../../docker/local-engine.js";
import { listTaskContainers, type TaskContainer } from "../../docker/local-limits.js";
import {
  type Enforcement,
  type LimitStatus,
  MOST_STATUSES,
  type Orders,
  type ServiceOrders,
} from "../../protocol/limits.js";
import { steadyNow } from "../counters.js";
import { FailureLog } from "../failure-log.js";
import { reconcile, statusOf } from "./container.js";
import { readOnly } from "./control.js";
import { LatestOrders, onlyFixed } from "./latest-orders.js";
import { FastLoop, type LoopTask } from "./loop/fast-loop.js";
import { UndoLog } from "./loop/undo-log.js";
import { type State, StateFile } from "./state.js";
import { TaskControls } from "./task-controls.js";
import { TaskList } from "./task-list.js";

/** How often new tasks and drift are looked for, while there is any limit. */
const PASS_INTERVAL = 2 * SECOND;

export type EnforcerOptions = {
  client: DockerClient;
  engine: Pick<EngineFacts, "nodeId" | "cpu">;
  settings: Pick<Settings, "agent" | "dataDir">;
  log: Log;
  /** Called when `enforcement` or `guarded` has changed. */
  onChange?: () => void;
};

/** The ages and rates of holds change all the time, and can wait for the next report. */
function gistOf(enforcement: Enforcement | undefined): object | undefined {
  const holds = enforcement?.loop?.holds.map(({ taskId, victim }) => [taskId, victim]);
  return enforcement && { ...enforcement, loop: enforcement.loop && { ...enforcement.loop, holds } };
}

/** Keeps one node's tasks at their limits, and runs the fast loop. With no limits to keep or undo, it does nothing at all. */
export class Enforcer {
  /** Undefined until there has been a limit. */
  enforcement: Enforcement | undefined;
  /** The services that have a target. */
  guarded: ReadonlySet<string> = new Set();
  /** Set while another enforcer has this node: two would undo each other's work. */
  standingBy = false;
  private readonly latest = new LatestOrders();
  private readonly file: StateFile;
  private readonly tasks: TaskControls;
  private readonly list: TaskList;
  private readonly undo: UndoLog;
  private readonly loop: FastLoop;
  private readonly failureLog: FailureLog;
  private wake = new AbortController();

  constructor(private readonly options: EnforcerOptions) {
    const { client, settings, engine, log } = options;
    this.file = new StateFile(settings.dataDir, engine.nodeId, log);
    this.tasks = new TaskControls(client, settings.agent.hostRoot, engine.cpu);
    this.list = new TaskList(client);
    const { machine } = this.tasks;
    this.undo = new UndoLog(settings.dataDir, engine.nodeId, join(machine.root, "sys/fs/cgroup"));
    this.loop = new FastLoop({ client, machine, undo: this.undo, log });
    this.failureLog = new FailureLog(log, { failed: "Cannot enforce limits", recovered: "Enforcing limits again" });
  }

  /** Whether an enforcer with this data folder has ever had orders. */
  get hasRecord(): boolean {
    return this.file.read().saved !== undefined;
  }

  /** A reply without orders, as from `plan` collecting samples, counts as silence. */
  take(orders: Orders | undefined): void {
    if (orders && this.latest.take(orders, steadyNow())) this.wake.abort();
  }

  /** On the way out it lifts what the fast loop holds. Fixed limits stay. */
  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.wake.abort());
    signal.addEventListener("abort", () => this.loop.stop());
    this.undo.replayOthers();
    while (!signal.aborted) {
      const woken = (this.wake = new AbortController()).signal;
      const busy = await this.attempt();
      if (busy) await sleep(PASS_INTERVAL, undefined, { signal: woken }).catch(() => {});
      else if (!woken.aborted) await once(woken, "abort");
    }
    this.latest.clear();
    this.loop.stop();
    if (this.enforcement?.statuses.some(({ origin }) => origin !== "fixed")) await this.attempt();
  }

  /** For a command. A running enforcer that shares the file is given time to see the orders, so the two never fight. */
  async enforceOnce(orders: Orders): Promise<Enforcement | undefined> {
    if (this.hasRecord) {
      await this.file.change((state) => (state.saved = { orders, at: Date.now() }));
      await sleep(PASS_INTERVAL / 2);
    }
    this.undo.replayOthers();
    this.take(orders);
    await this.pass();
    // Whether a task's memory is protected depends on what the tasks after it were given.
    if (this.enforcement?.statuses.some(({ kind }) => kind === "memory")) await this.pass();
    return this.enforcement;
  }

  /** Which of the saved limits hold now. It changes nothing. */
  async look(): Promise<Enforcement | undefined> {
    const orders = this.file.read().saved?.orders;
    if (!orders) return undefined;
    const statuses: LimitStatus[] = [];
    for (const { id, taskId, service } of await listTaskContainers(this.options.client)) {
      const wanted = orders.services.find((each) => each.service === service);
      const handle = wanted && (await this.tasks.of(id));
      const outcomes = handle
        ? await reconcile(wanted, readOnly(handle.controls), { originals: {}, async keep() {} })
        : [];
      // A value that is not set failed only because this is a look. One that is set, to no effect, really has failed.
      const set = outcomes.filter(({ inForce, isSet }) => inForce || isSet);
      statuses.push(...set.map((outcome) => statusOf(taskId, service, outcome)));
    }
    return { manager: orders.manager, revision: orders.revision, statuses };
  }

  /** One look at every task. Resolves to whether there is anything to watch over. */
  async pass(): Promise<boolean> {
    const state = this.file.read();
    const saved = state.saved && { orders: state.saved.orders, age: Date.now() - state.saved.at };
    const orders = this.latest.current(steadyNow(), saved);
    const ordered = indexBy(orders?.services ?? [], ({ service }) => service);
    const hasTargets = orders?.services.some(({ target }) => target !== undefined) ?? false;
    if (!hasTargets) this.loop.stop();
    const busy = ordered.size > 0 || Object.keys(state.originals).length > 0 || this.loop.isHolding;
    if (!busy && !saved && !this.enforcement) return this.latest.awaitsLimits;

    this.tasks.startPass();
    const containers = busy ? await this.list.current(this.tasks.groups) : [];
    // The loop first gives way to any new fixed limit, whose original would otherwise be one of its holds.
    if (orders && hasTargets) this.loop.follow(orders, await this.placed(containers, ordered));
    const statuses: LimitStatus[] = [];
    for (const container of containers)
      statuses.push(...(await this.enforce(container, ordered.get(container.service), state)));
    if (orders) this.publish(orders, statuses);
    await this.remember(orders, state, new Set(containers.map(({ id }) => id)));
    return busy || this.latest.awaitsLimits;
  }

  private async attempt(): Promise<boolean> {
    try {
      if (this.standingBy) this.loop.stop();
      const busy = this.standingBy || (await this.pass());
      this.failureLog.cleared();
      return busy;
    } catch (error) {
      this.failureLog.failed(error);
      return true;
    }
  }

  /** Empty on a node that has no protected task, where no container need be looked into. */
  private async placed(containers: TaskContainer[], ordered: Map<string, ServiceOrders>): Promise<LoopTask[]> {
    const isNeeded = containers.some(({ service }) => ordered.get(service)?.target !== undefined);
    const tasks: LoopTask[] = [];
    // One container is enough to tell from the cgroups when another starts.
    for (const container of isNeeded ? containers : containers.slice(0, 1)) {
      const handle = await this.tasks.of(container.id);
      if (handle) tasks.push({ ...container, place: handle.place });
    }
    return isNeeded ? tasks : [];
  }

  private async enforce(
    container: TaskContainer,
    orders: ServiceOrders | undefined,
    state: State,
  ): Promise<LimitStatus[]> {
    const { id, taskId, service } = container;
    const hasWork = Object.keys(orders?.fixed ?? {}).length > 0 || state.originals[id] !== undefined;
    const handle = hasWork && (await this.tasks.of(id));
    if (!handle) return [];
    const outcomes = await reconcile(orders, handle.controls, {
      originals: state.originals[id] ?? {},
      keep: (key, original) => this.file.keep(id, key, original),
    });
    // Docker lists a task for a moment after its cgroup has gone.
    return handle.hasEnded?.() ? [] : outcomes.map((outcome) => statusOf(taskId, service, outcome));
  }

  /** `seen` is the state at the start of the pass: what a command has written since then is left as it is. */
  private async remember(orders: Orders | undefined, seen: State, running: Set<string>): Promise<void> {
    this.tasks.keepOnly(running);
    const lasting = orders && onlyFixed(orders);
    await this.file.change((state) => {
      for (const id of Object.keys(seen.originals)) if (!running.has(id)) delete state.originals[id];
      if (lasting && state.saved?.at === seen.saved?.at && !isDeepStrictEqual(lasting, state.saved?.orders))
        state.saved = { orders: lasting, at: Date.now() };
    });
  }

  private publish({ manager, revision, services }: Orders, statuses: LimitStatus[]): void {
    const [before, wereGuarded] = [this.enforcement, this.guarded];
    this.guarded = new Set(services.flatMap(({ service, target }) => (target === undefined ? [] : service)));
    const loop = this.guarded.size > 0 || this.loop.isHolding ? this.loop.status : undefined;
    const { cpus } = this.tasks;
    this.enforcement = { manager, revision, cpus, statuses: statuses.slice(0, MOST_STATUSES), ...(loop && { loop }) };
    if (isDeepStrictEqual([gistOf(before), wereGuarded], [gistOf(this.enforcement), this.guarded])) return;
    if (loop?.fault !== undefined && loop.fault !== before?.loop?.fault)
      this.options.log.warn({ fault: loop.fault }, "Cannot protect this node's tasks");
    const known = new Set(before?.statuses.map((status) => JSON.stringify(status)));
    for (const { inForce, ...status } of statuses.filter((each) => !known.has(JSON.stringify(each)))) {
      if (!inForce) this.options.log.warn(status, "A limit is not in force");
      else this.options.log.info(status, "A limit is in force");
    }
    this.options.onChange?.();
  }
}
