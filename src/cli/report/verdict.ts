/** Which planner a comparison speaks for, and why. One replay is a small sample, so a small gap decides nothing. */
import { sum, variance } from "../../base/collections.js";
import { nameList, percent, plural } from "../../base/text.js";
import type { Comparison, Result } from "../../simulation/replay/compare.js";
import { hoursText } from "./summary.js";

/** `planner` is null when the replay speaks for none. `close` are those that it cannot tell from the best. */
export type Verdict = { planner: string | null; close: string[]; headline: string; reasons: string[]; next?: string };

/** The replay is cut into parts, and a gap must be this many standard errors of its parts: Student's t at 95%. */
const [PARTS, STANDARD_ERRORS] = [12, 2.2];
/** A gap must also be above this share of the spread's overload, and this many steps of one node. */
const LEAST_GAP = { share: 0.02, steps: 2 };
/** Fewer moves are worth a change of planner only from here. */
const FEWER_MOVES = { share: 0.2, count: 5 };

function beats(better: Result, worse: Result, spread: Result): boolean {
  const steps = worse.series.hotNodes.map((count, step) => count - better.series.hotNodes[step]!);
  const count = Math.min(PARTS, steps.length);
  const edge = (part: number): number => Math.floor((part * steps.length) / count);
  const parts = Array.from({ length: count }, (_, part) => sum(steps.slice(edge(part), edge(part + 1))));
  const error = count * Math.sqrt(variance(parts) / Math.max(1, count - 1));
  return sum(parts) > Math.max(STANDARD_ERRORS * error, LEAST_GAP.steps, LEAST_GAP.share * sum(spread.series.hotNodes));
}

const isFarMore = (moves: number, fewer: number): boolean =>
  moves - fewer >= Math.max(FEWER_MOVES.count, FEWER_MOVES.share * moves);

const record = ({ overloadHours, moves }: Pick<Result, "overloadHours" | "moves">): string =>
  `${hoursText(overloadHours)} with ${plural(moves, "move")}`;

function evictorReasons({ results: [spread, evictor], evictorFrontier }: Comparison, choice: Result): string[] {
  const cheaper = evictorFrontier.findLast(
    ({ overloadHours, moves }) => overloadHours < choice.overloadHours && moves <= choice.moves,
  );
  const caveat = "It is a yardstick and cannot be chosen: it is tuned in hindsight, and obeys no cool-down.";
  if (cheaper) return [`The evictor had less overload with no more moves: ${record(cheaper)}. ${caveat}`];
  const thriftier = evictorFrontier.findLast(
    ({ overloadHours, moves }) =>
      overloadHours <= choice.overloadHours + LEAST_GAP.share * spread!.overloadHours && isFarMore(choice.moves, moves),
  );
  if (thriftier) return [`The evictor had about as little overload with fewer moves: ${record(thriftier)}. ${caveat}`];
  return beats(evictor!, choice, spread!)
    ? [`The evictor had less overload, by more moves: ${record(evictor!)}. ${caveat}`]
    : [];
}

/** `current` is the planner in the config, which stays unless another is clearly better. */
export function verdictOf(comparison: Comparison, current: string): Verdict {
  const [spread, , ...planners] = comparison.results as [Result, Result, ...Result[]];
  const ranked = planners.toSorted((a, b) => a.overloadHours - b.overloadHours || a.moves - b.moves);
  const best = ranked[0]!;
  const close = ranked.filter((each) => !beats(best, each, spread));
  const names = (some: readonly Result[]): string[] => some.map(({ name }) => name);
  const none = (headline: string, ...reasons: string[]): Verdict => ({
    planner: null,
    close: names(close),
    headline,
    reasons,
  });
  if (spread.overloadHours === 0)
    return none(
      "This load speaks for no planner, so change nothing.",
      `Left alone, no node went above ${percent(comparison.hot)}, so there was no overload to avoid.`,
    );
  if (!beats(best, spread, spread))
    return none(
      "No planner clearly beats leaving the swarm alone, so change nothing.",
      `Left alone, nodes were overloaded for ${hoursText(spread.overloadHours)}. The best planner, ${best.name}, had ${record(best)}.`,
      ...(best.overloadHours < spread.overloadHours
        ? ["That gain is too small, or comes from too little of the replay, to rely on."]
        : []),
      ...evictorReasons(comparison, best),
    );

  // One that is close to the best, but no clear gain itself, must not win by making no moves.
  const fit = close.filter((each) => beats(each, spread, spread));
  const thriftiest = fit.toSorted((a, b) => a.moves - b.moves)[0]!;
  const movesFarMore = ({ moves }: Result): boolean => isFarMore(moves, thriftiest.moves);
  const affordable = fit.filter((each) => !movesFarMore(each));
  const choice = affordable.find(({ name }) => name === current) ?? affordable[0]!;
  const [others, worse] = [close.filter((each) => each !== choice), ranked.filter((each) => !close.includes(each))];
  const costlier = others.filter(movesFarMore);
  const why =
    choice.name === current
      ? "There is no reason to change."
      : costlier.length > 0
        ? `It needed clearly fewer moves than ${nameList(names(costlier))}.`
        : "Any of them would do about as well.";
  return {
    planner: choice.name,
    close: names(close),
    headline: choice.name === current ? `Keep ${choice.name}, the planner that you have.` : `Choose ${choice.name}.`,
    reasons: [
      `It cut overload by ${percent(choice.overloadCut!)}, from ${hoursText(spread.overloadHours)} to ${record(choice)}.`,
      ...(others.length > 0
        ? [
            `This replay cannot tell its overload from that of ${others.map((each) => `${each.name} (${record(each)})`).join(", ")}. ${why}`,
          ]
        : []),
      ...(worse.length > 0
        ? [
            `Clearly behind ${choice === best ? "it" : best.name}: ${worse.map((each) => `${each.name} (${record(each)})`).join(", ")}.`,
          ]
        : []),
      ...(planners.some(({ name }) => name === current)
        ? []
        : [`The planner that you have, ${current}, was not replayed.`]),
      ...evictorReasons(comparison, choice),
    ],
    next:
      choice.name === current
        ? undefined
        : `Next: set plan.planner to ${choice.name} in the config, or try it with: swarmopt plan --planner ${choice.name}`,
  };
}
