import { UserError } from "../../base/errors.js";
import { matchesPattern, suggestion } from "../../base/text.js";
import { STACK_LABEL } from "../../cluster/labels.js";
import type { LiveService } from "../../cluster/swarm.js";
import type { Holding, Inventory } from "../../control/data/holdings.js";

export const ACTIONS = ["list", "keep", "release", "prune"] as const;

export type DataCall = { names: string[]; format: "table" | "json"; isDryRun: boolean; isAgreed: boolean };

export function isNamed(service: LiveService, name: string): boolean {
  return (
    service.id === name ||
    [service.name, service.labels[STACK_LABEL] ?? ""].some((each) => each !== "" && matchesPattern(name, each))
  );
}

/** The holdings that `names` mean, or all. A service wins over a volume of the same name. `others` are volumes that no service mounts. */
export function selectHoldings(
  { state, holdings }: Inventory,
  names: readonly string[],
  others: readonly string[] = [],
): Holding[] {
  if (names.length === 0) return holdings;
  const chosen = names.flatMap((name) => {
    const services = state.services.filter((service) => isNamed(service, name));
    const found = holdings.filter((holding) =>
      services.length > 0
        ? holding.services.some(({ id }) => services.some((each) => each.id === id))
        : holding.source === name,
    );
    if (found.length > 0 || others.includes(name)) return found;
    if (services.length > 0)
      throw new UserError(`${name} has no volume or writable bind mount. \`swarmopt data\` lists what has.`);
    const candidates = [
      ...state.services.map((service) => service.name),
      ...holdings.map(({ source }) => source),
      ...ACTIONS,
    ];
    throw new UserError(
      `No service, stack or volume is named ${name}.${suggestion(name, candidates) || " See `swarmopt data`."}`,
    );
  });
  return holdings.filter((holding) => chosen.includes(holding));
}
