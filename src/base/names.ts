/** What two spellings of one name share. Swarm ignores letter case, and macOS stores accents apart. */
export function nameKey(name: string): string {
  return name.normalize().replace(/\s+/g, " ").trim().toLowerCase();
}

/** Finds which of `names` a spelling stands for: the same one, or else the only one that differs in form alone. */
export function nameFinder(names: Iterable<string>): (spelling: string) => string | undefined {
  const exact = new Set(names);
  const byKey = new Map<string, string | undefined>();
  for (const name of exact) byKey.set(nameKey(name), byKey.has(nameKey(name)) ? undefined : name);
  return (spelling) => (exact.has(spelling) ? spelling : byKey.get(nameKey(spelling)));
}
