import { groupBy } from "../base/collections.js";
import { UserError } from "../base/errors.js";
import { nameList } from "../base/text.js";

/** A swarm's service. `stack` is its label com.docker.stack.namespace. */
export type Deployed = { name: string; stack?: string | undefined };

/** The key that a service has in its stack's file, or nothing if no stack made it. */
export function serviceKey({ name, stack }: Deployed): string | undefined {
  return stack && name.startsWith(`${stack}_`) ? name.slice(stack.length + 1) : undefined;
}

/**
 * Which stack a file deploys, and the file's key for each of that stack's services, by name.
 * Give every service that the user chose, with advice or without. A file does not name its stack, and `db` is in
 * many, so among several stacks one must have most of the file's services, and no other may.
 */
export function matchStack(
  file: { path: string; keys: readonly string[] },
  services: readonly Deployed[],
): { stack: string; keys: Map<string, string> } {
  const inFile = new Set(file.keys);
  const stacks = groupBy(services, (service) => service.stack);
  const matches = [...stacks].flatMap(([stack, members]) => {
    const keys = new Map<string, string>();
    for (const member of members) {
      const key = serviceKey(member);
      if (key !== undefined && inFile.has(key)) keys.set(member.name, key);
    }
    return stack && keys.size > 0 ? [{ stack, keys }] : [];
  });
  if (matches.length === 0)
    throw new UserError(
      `None of the services in ${file.path} (${nameList(file.keys)}) is among those to size. Check the file and the stack.`,
    );
  const likely = stacks.size === 1 ? matches : matches.filter(({ keys }) => 2 * keys.size > inFile.size);
  if (likely.length === 1) return likely[0]!;
  const names = (likely.length > 0 ? likely : matches).map(({ stack }) => stack).sort();
  throw new UserError(
    `It is unclear which stack ${file.path} deploys: it shares services with ${nameList(names)}. Name the stack, as in: swarmopt size ${names[0]}`,
  );
}
