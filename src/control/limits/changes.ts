import { indexBy } from "../../base/collections.js";
import { formatLimit, type LearnedLimits, LIMIT_KEYS, LIMIT_KINDS, type LimitKind } from "../../cluster/limits.js";

const MOST_SHOWN = 8;

/** "batch on node2: cpuset - → 3, cpu-weight 100 → 40; ...", those with a cpuset or a rate first. */
export function describeChange(
  before: readonly LearnedLimits[],
  after: readonly LearnedLimits[],
  hostnames: ReadonlyMap<string, string>,
): string {
  const place = ({ service, node }: LearnedLimits): string => `${service} on ${hostnames.get(node) ?? node}`;
  const [was, is] = [indexBy(before, place), indexBy(after, place)];
  const shown = (entry: LearnedLimits | undefined, kind: LimitKind): string =>
    entry?.limits[kind] === undefined ? "-" : formatLimit(kind, entry.limits[kind]);
  const changes = [...new Set([...is.keys(), ...was.keys()])].flatMap((where) => {
    const [from, to] = [was.get(where), is.get(where)];
    const kinds = LIMIT_KINDS.filter((kind) => from?.limits[kind] !== to?.limits[kind]);
    const steps = kinds.map((kind) => `${LIMIT_KEYS[kind]} ${shown(from, kind)} → ${shown(to, kind)}`);
    const isMild = kinds.every((kind) => kind === "cpuWeight" || kind === "memory");
    return kinds.length > 0 ? { isMild, text: `${where}: ${steps.join(", ")}` } : [];
  });
  const texts = changes.sort((a, b) => Number(a.isMild) - Number(b.isMild)).map(({ text }) => text);
  const rest = texts.length - MOST_SHOWN;
  return [...texts.slice(0, MOST_SHOWN), ...(rest > 0 ? [`and ${rest} more`] : [])].join("; ");
}
