import { UserError } from "../base/errors.js";
import { suggestion } from "../base/text.js";
import { DAY, formatDuration, MINUTE, SECOND } from "../base/units.js";
import { STACK_LABEL } from "../cluster/labels.js";
import type { Advice } from "../sizing/advice.js";
import { USUAL_WINDOW } from "../sizing/words.js";
import type { Deployed } from "../stack-file/index.js";
import type { Invocation } from "./command.js";
import { durationFlag } from "./flag-values.js";
import { note } from "./terminal.js";

/** Picks the services to size from all that there are. */
export type Choose = <T extends Deployed & { id?: string }>(services: T[]) => T[];

/** The service or the stack with this name. Swarm ignores case in names. */
export function named(name: string | undefined): Choose {
  return (services) => {
    if (name === undefined) return services;
    const fits = (text: string | undefined): boolean => text?.toLowerCase() === name.toLowerCase();
    const found = services.filter((service) => fits(service.name) || fits(service.stack) || service.id === name);
    if (found.length > 0) return found;
    const guess = suggestion(
      name,
      new Set(services.flatMap((service) => [service.name, service.stack ?? service.name])),
    );
    throw new UserError(`No service or stack is named ${name}.${guess || " Leave the name out to see them all."}`);
  };
}

function windowOf({ text }: Invocation): { since: number; minHistory: number } {
  const since = durationFlag("since", text("since")) ?? USUAL_WINDOW.since;
  const minHistory = durationFlag("min-history", text("min-history")) ?? USUAL_WINDOW.minHistory;
  if (since > minHistory || (since === minHistory && text("trace") !== undefined)) return { since, minHistory };
  throw new UserError(
    `Advice needs ${formatDuration(minHistory)} of history, and --since looks at ${formatDuration(since)}. Raise --since, or lower --min-history.`,
  );
}

export async function sizeSwarm(invocation: Invocation, choose: Choose): Promise<Advice[]> {
  if (invocation.text("step") !== undefined)
    throw new UserError("--step is for a trace. Add --trace, or drop the flag.");
  const { since, minHistory } = windowOf(invocation);
  const [{ connectSwarm }, { Store }, { sizableServices, sizeServices }] = await Promise.all([
    import("../docker/swarm.js"),
    import("../store/store.js"),
    import("../control/sizing.js"),
  ]);
  const state = await (await connectSwarm()).read();
  const services = choose(
    sizableServices(state).map((service) => ({ ...service, stack: service.labels[STACK_LABEL] })),
  );
  const to = Date.now();
  return Store.using(invocation.settings.dataDir, "read", (store) =>
    sizeServices(store, state, services, { from: to - since, to, minHistory }),
  );
}

/** A trace has no labels, so a stack is told from a name such as shop_web: by the file's keys, the name given, or the first "_". */
function stackOf(service: string, keys: readonly string[], given: string | undefined): string | undefined {
  if (keys.includes(service)) return undefined;
  if (given !== undefined && service.toLowerCase().startsWith(`${given.toLowerCase()}_`))
    return service.slice(0, given.length);
  const [key] = keys.filter((each) => service.endsWith(`_${each}`)).sort((a, b) => b.length - a.length);
  return key === undefined ? /^([^_]+)_./.exec(service)?.[1] : service.slice(0, -key.length - 1);
}

/** `keys` are the services of the stack file, if one was named. */
export async function sizeTraceFile(
  path: string,
  invocation: Invocation,
  choose: Choose,
  keys: readonly string[],
): Promise<Advice[]> {
  const window = windowOf(invocation);
  const given = durationFlag("step", invocation.text("step"));
  const [{ readTrace }, { sizeTrace }] = await Promise.all([
    import("../simulation/replay/trace-file.js"),
    import("../sizing/trace.js"),
  ]);
  const { replicas, step: titled, notes, unitless, withoutMemory } = readTrace(path, { isMemoryCounted: false });
  if (unitless.length > 0)
    throw new UserError(
      `The trace ${path} does not say how much its ${unitless.join(" and ")} samples stand for. Name the units, as in "cpu (cores)" and "memory (MiB)", or for percentages add the columns cores and memory_mib.`,
    );
  const step = given ?? titled ?? 5 * MINUTE;
  if (step < SECOND || step > DAY)
    throw new UserError(
      `The samples of ${path} are ${formatDuration(step)} apart, and a step is from 1 s to a day. Choose one with --step.`,
    );
  for (const remark of notes) note(remark);
  const all = replicas.map((replica) => ({
    ...replica,
    name: replica.service,
    stack: stackOf(replica.service, keys, invocation.text("name")),
    memory: withoutMemory.has(replica) ? undefined : replica.memory,
  }));
  const chosen = choose(all);
  const stacks = new Map(chosen.map(({ name, stack }) => [name, stack]));
  const advices = sizeTrace(chosen, { ...window, step });
  for (const { subject } of advices) subject.stack = stacks.get(subject.name);
  return advices;
}
