import { z } from "zod";
import { parseCpuList } from "../cluster/cpu-list.js";
import { CPU_WEIGHT, LEAST_RATE, LIMIT_KINDS } from "../cluster/limits.js";

/** Limits travel to an agent in a manager's reply, and what is in force comes back in its next report. */

export const MOST_ORDERED_SERVICES = 10_000;
export const MOST_STATUSES = 25_000;

const name = z.string().min(1).max(256);
const bytes = z.int().min(0);
const cpuList = z.string().max(40_000);
export const limitValueSchema = z.union([cpuList, z.number()]);

const limits = z.object({
  cpuset: cpuList.refine((list) => parseCpuList(list) !== undefined).optional(),
  cpuWeight: z.int().min(CPU_WEIGHT.least).max(CPU_WEIGHT.most).optional(),
  memory: bytes.optional(),
  readBps: bytes.min(LEAST_RATE).optional(),
  writeBps: bytes.min(LEAST_RATE).optional(),
});

const serviceOrders = z.object({
  service: name,
  fixed: limits,
  /** Protects the service: the share of its active time that it may spend waiting. */
  target: z.number().min(0).max(1).optional(),
});

/** What the fast loop cannot see from a container: the cores reserved for each task, and that it must be left alone. */
const neighbour = z.object({ service: name, reserved: z.number().min(0).optional(), exempt: z.boolean().optional() });

/** All that one manager wants on one node. Whatever it leaves out goes back to its original value. */
export const ordersSchema = z.object({
  /** The manager's node id. */
  manager: name,
  /** Grows with each `limits reset` and `limits apply`, so that orders from before one lose to those after it. */
  revision: z.number(),
  /** Whether this manager receives spans, and so can tell when a limit hurts. */
  traced: z.boolean(),
  /** Milliseconds for which the targets hold without another word from this manager. */
  lapseAfter: z.number().min(0),
  /** Every service with fixed limits, wherever it runs, so that a task that lands here need not wait for a reply. */
  services: z.array(serviceOrders).max(MOST_ORDERED_SERVICES),
  neighbours: z.array(neighbour).max(MOST_ORDERED_SERVICES).optional(),
});

const status = z.object({
  taskId: name,
  service: name,
  kind: z.enum(LIMIT_KINDS),
  /** `original` is a value that the agent has yet to put back. Agents up to 0.2.0 also say `learned`. */
  origin: z.enum(["fixed", "learned", "original"]),
  wanted: limitValueSchema,
  /** As read back after writing. Absent where it cannot be read. */
  actual: limitValueSchema.optional(),
  inForce: z.boolean(),
  /** Why it is not in force, or what to know about it. */
  note: z.string().max(500).optional(),
});

const rate = z.number().min(0).optional();

/** What the fast loop has set on one task, as the kernel took it. */
const hold = z.object({
  taskId: name,
  service: name,
  /** The protected service for whose sake it is. For a raised weight, that is the task's own. */
  victim: name,
  /** How long the task has been held, in milliseconds. */
  age: z.number().min(0),
  idle: z.boolean().optional(),
  cpuWeight: z.number().optional(),
  cpuset: cpuList.optional(),
  readBps: rate,
  writeBps: rate,
  readIops: rate,
  writeIops: rate,
});

export const enforcementSchema = z.object({
  /** The manager whose orders the agent follows, and their revision. */
  manager: name,
  revision: z.number(),
  /** The CPUs that tasks may use here. Absent where the cgroups are out of sight. */
  cpus: cpuList.optional(),
  statuses: z.array(status).max(MOST_STATUSES),
  /** Present while the agent has targets. Older managers would refuse these kinds among `statuses`. */
  loop: z
    .object({
      holds: z.array(hold).max(MOST_STATUSES),
      /** Why it cannot protect this node's tasks, or not in full, and the cure. */
      fault: z.string().max(500).optional(),
    })
    .optional(),
});

export type Orders = z.output<typeof ordersSchema>;
export type ServiceOrders = Orders["services"][number];
export type LimitStatus = z.output<typeof status>;
export type Enforcement = z.output<typeof enforcementSchema>;
export type HoldStatus = z.output<typeof hold>;
