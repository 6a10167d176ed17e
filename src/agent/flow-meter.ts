import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import type { Log } from "../base/log.js";
import { type Flow, REPORT_LIMITS } from "../protocol/report.js";
import { parseConnections, readTable } from "./conntrack.js";

/** A task on overlay networks. `process` is its /proc/PID, where that is in sight; each address is "NETWORK/ADDRESS". */
export type FlowSource = { taskId: string; service: string; addresses: string[]; process?: string };

export type Accounting = "switched on" | "was on" | "refused";

/** `counted` is each connection's bytes at the last turn, if known. */
type Watch = { readAt: number; counted?: Map<string, number>; accounting?: Accounting; fault?: string };

/**
 * Each reading makes the kernel walk its whole table, so on a busy node the tasks take turns, for so many milliseconds
 * a sample. Over netlink a reading starts a process as well.
 */
const TURNS = { usual: 4, overdue: 15, overNetlink: 60 };
/** A closed connection stays in the table for two minutes, so a task that is read this often loses none. */
const OVERDUE = 100_000;

const FAULTS = {
  hidden: "the tasks' processes are out of the agent's sight. Run it as root, or mount /proc under agent.hostRoot",
  off: "the agent may not turn on byte counts. Run it as root with nsenter, or write 1 to /sys/module/nf_conntrack/parameters/acct for new tasks",
};

/** The setting belongs to the namespace of whoever writes it, and holds for connections made from then on. */
async function switchAccountingOn(process: string): Promise<Accounting> {
  const setting = `${process}/../sys/net/netfilter/nf_conntrack_acct`;
  const command = [`--net=${process}/ns/net`, "sh", "-c", 'read -r was < "$0"; echo 1 > "$0" && echo "$was"', setting];
  return promisify(execFile)("nsenter", command, { timeout: 5000 }).then(
    ({ stdout }) => (stdout.trim() === "0" ? "switched on" : "was on"),
    () => "refused",
  );
}

/** Counts the bytes that each task exchanges with those that it calls, from its own namespace's connection table. */
export class FlowMeter {
  private watches = new Map<string, Watch>();
  private logged: string | undefined;
  private overNetlink = false;

  constructor(
    private readonly log: Log,
    private readonly switchOn: (process: string) => Promise<Accounting> = switchAccountingOn,
  ) {}

  /** Why some of this node's traffic cannot be counted, if so. */
  get fault(): string | undefined {
    return [...this.watches.values()].find((watch) => watch.fault)?.fault;
  }

  /** The bytes since each task's last turn. */
  async measure(sources: readonly FlowSource[]): Promise<Flow[]> {
    this.watches = new Map(sources.map(({ taskId }) => [taskId, this.watches.get(taskId) ?? { readAt: -OVERDUE }]));
    const watchOf = (source: FlowSource): Watch => this.watches.get(source.taskId)!;
    for (const source of sources) {
      const watch = watchOf(source);
      const process = watch.accounting ? undefined : source.process;
      if (process === undefined) continue;
      watch.accounting = await this.switchOn(process);
      // Every count starts now, so no turn is spent on a baseline: on a full node, the next is minutes away.
      if (watch.accounting === "switched on") watch.counted = new Map();
    }

    const flows: Flow[] = [];
    const queue = sources.toSorted((a, b) => watchOf(a).readAt - watchOf(b).readAt);
    const start = performance.now();
    for (const source of queue) {
      const isOverdue = start - watchOf(source).readAt >= OVERDUE;
      if (performance.now() - start > TURNS[this.overNetlink ? "overNetlink" : isOverdue ? "overdue" : "usual"]) break;
      flows.push(...(await this.read(source, watchOf(source))));
    }
    if (this.fault !== undefined && this.fault !== this.logged)
      this.log.warn({}, `Cannot count traffic: ${this.fault}`);
    this.logged = this.fault ?? this.logged;
    return flows.sort((a, b) => b.bytes - a.bytes).slice(0, REPORT_LIMITS.flows);
  }

  private async read({ service, addresses, process }: FlowSource, watch: Watch): Promise<Flow[]> {
    watch.readAt = performance.now();
    const table = process === undefined ? { fault: FAULTS.hidden } : await readTable(process);
    if ("fault" in table) {
      const hasEnded = process !== undefined && !existsSync(process);
      watch.fault = hasEnded ? undefined : table.fault;
      return [];
    }
    this.overNetlink = table.overNetlink;
    const networks = new Map(addresses.map((own) => own.split("/").reverse() as [string, string]));
    const counted = new Map<string, number>();
    const totals = new Map<string, number>();
    let uncounted = false;
    for (const { key, caller, callee, bytes } of parseConnections(table.text)) {
      // Only the caller knows the peer: behind a virtual IP, the callee sees the load balancer.
      const network = networks.get(caller);
      if (network === undefined) continue;
      uncounted ||= bytes === undefined;
      if (bytes === undefined) continue;
      counted.set(key, bytes);
      const before = watch.counted?.get(key) ?? 0;
      const peer = `${network}/${callee}`;
      // A count that has fallen belongs to a new connection on the same ports.
      totals.set(peer, (totals.get(peer) ?? 0) + (bytes >= before ? bytes - before : bytes));
    }
    const isFirst = watch.counted === undefined;
    watch.counted = counted;
    watch.fault = uncounted && counted.size === 0 && watch.accounting === "refused" ? FAULTS.off : undefined;
    return isFirst ? [] : [...totals].flatMap(([peer, bytes]) => (bytes > 0 ? { service, peer, bytes } : []));
  }
}
