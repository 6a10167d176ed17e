import { messageOf, UserError } from "../../base/errors.js";
import { LIMIT_KINDS, type LimitKind, type LimitValue } from "../../cluster/limits.js";
import type { LimitStatus, ServiceOrders } from "../../protocol/limits.js";
import type { Control, Controls } from "./control.js";
import type { Originals } from "./state.js";

/** `isSet` marks a value that the kernel holds, though it has no effect. */
export type LimitResult = Omit<LimitStatus, "taskId" | "service"> & { isSet?: true };

export function statusOf(taskId: string, service: string, { isSet: _isSet, ...outcome }: LimitResult): LimitStatus {
  return { taskId, service, ...outcome };
}

/** `keep` stores an original unless there is one, or forgets it when given none. It throws if it cannot. */
export type Memory = { originals: Originals; keep(key: string, original?: Originals[string]): Promise<void> };

type WantedLimit = Pick<LimitResult, "kind" | "origin" | "wanted">;

const shown = (value: LimitValue | undefined): LimitValue | undefined =>
  typeof value === "number" ? Math.round(value) : value;

function failure(request: WantedLimit, error: unknown, actual?: LimitValue): LimitResult {
  return { ...request, actual: shown(actual), inForce: false, note: messageOf(error).slice(0, 500) };
}

async function set(control: Control, value: LimitValue): Promise<void> {
  await control.write(value);
  if ((await control.read()) !== value)
    throw new UserError(control.whyIgnored ?? "the value was accepted, but did not take effect");
}

async function impose(control: Control, request: WantedLimit, memory: Memory): Promise<LimitResult> {
  let found: LimitValue | undefined;
  try {
    found = await control.read();
    if (found === undefined) throw new UserError("the task's cgroup has no such setting: its controller is off");
    const target = control.settle?.(request.wanted) ?? request.wanted;
    // A task that holds our value with no record of it got it from an agent whose record is lost, or is elsewhere.
    if (found !== target || !memory.originals[control.key])
      await memory.keep(control.key, { kind: request.kind, value: found === target ? control.initial : found });
    if (found !== target) await set(control, target);
    const obstacle = control.whyIneffective?.(target);
    if (obstacle !== undefined) return { ...failure(request, new UserError(obstacle), target), isSet: true };
    return { ...request, actual: shown(target), inForce: true, note: control.caveat };
  } catch (error) {
    return failure(request, error, found);
  }
}

/** Undefined once the original is back. */
async function restore(control: Control, memory: Memory): Promise<LimitResult | undefined> {
  const original = memory.originals[control.key];
  if (!original) return undefined;
  let found: LimitValue | undefined;
  try {
    found = await control.read();
    if (found !== undefined && found !== original.value) await set(control, original.value);
    await memory.keep(control.key);
    return undefined;
  } catch (error) {
    return failure({ kind: original.kind, origin: "original", wanted: original.value }, error, found);
  }
}

function requestOf(kind: LimitKind, orders: ServiceOrders | undefined): WantedLimit | undefined {
  const wanted = orders?.fixed[kind];
  return wanted === undefined ? undefined : { kind, origin: "fixed", wanted };
}

async function reconcileKind(
  kind: LimitKind,
  request: WantedLimit | undefined,
  controls: Controls,
  memory: Memory,
): Promise<LimitResult | undefined> {
  const original = Object.values(memory.originals).find((each) => each.kind === kind);
  const aim = request ?? (original && { kind, origin: "original" as const, wanted: original.value });
  if (!aim) return undefined;
  try {
    const outcomes: (LimitResult | undefined)[] = [];
    for (const control of controls(kind))
      outcomes.push(await (request ? impose(control, request, memory) : restore(control, memory)));
    return outcomes.find((outcome) => outcome?.inForce === false) ?? outcomes[0];
  } catch (error) {
    return failure(aim, error);
  }
}

/** Brings one container to what is ordered, and every other setting that was changed back to its original. */
export async function reconcile(
  orders: ServiceOrders | undefined,
  controls: Controls,
  memory: Memory,
): Promise<LimitResult[]> {
  const outcomes: LimitResult[] = [];
  // Files come last, since an update through Docker can make the runtime write them all again.
  for (const kind of LIMIT_KINDS) {
    const outcome = await reconcileKind(kind, requestOf(kind, orders), controls, memory);
    if (outcome) outcomes.push(outcome);
  }
  return outcomes;
}
