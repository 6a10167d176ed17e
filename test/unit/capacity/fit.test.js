import fc from "fast-check";
import { expect, test } from "vitest";
import { cannotAllFit, pendingOf } from "../../../src/planners/explain/fit.js";

/** The pending counts at the end of every order and every choice of node, by trying them all. */
function endings(free, claims) {
  const [found, seen] = [[], new Set()];
  function visit(placed) {
    if (seen.has(String(placed))) return;
    seen.add(String(placed));
    const left = claims.map(({ count }, index) => count - placed[index].reduce((a, b) => a + b));
    const used = (node, kind) =>
      claims.reduce(
        (all, { needs }, at) => all + placed[at][node] * (needs.find((n) => n.kind === kind)?.amount ?? 0),
        0,
      );
    const steps = claims.flatMap(({ needs, most }, index) =>
      [...free.keys()]
        .filter((node) => left[index] > 0 && placed[index][node] < most[node])
        .filter((node) => needs.every(({ kind, amount }) => used(node, kind) + amount <= free[node][kind]))
        .map((node) => placed.with(index, placed[index].with(node, placed[index][node] + 1))),
    );
    if (steps.length === 0) found.push(left);
    steps.forEach(visit);
  }
  visit(claims.map(() => free.map(() => 0)));
  return found;
}

const three = (item) => fc.tuple(item, item, item);
const problems = fc.record({
  free: three(fc.tuple(fc.nat(9), fc.nat(9)).map((amounts) => Float64Array.from(amounts))),
  claims: fc.array(
    fc
      .tuple(fc.integer({ min: 1, max: 2 }), fc.nat(4), fc.nat(4), three(fc.constantFrom(Infinity, Infinity, 1, 0)))
      .map(([count, cpu, memory, most]) => {
        const needs = [cpu, memory].flatMap((amount, kind) => (amount > 0 ? { kind, amount } : []));
        return { count, needs, most, sure: most };
      }),
    { minLength: 2, maxLength: 4 },
  ),
});

test("the verdicts are those of trying every order, and stay safe when the search is cut short", () => {
  const property = fc.property(fc.noBias(problems), ({ free, claims }) => {
    const all = endings(free, claims);
    const [searched, counted] = [1e6, -1].map((steps) => pendingOf(free, claims, { steps }));
    claims.forEach((_, index) => {
      const pending = all.map((left) => left[index]);
      expect(searched[index].least).toBe(Math.min(...pending));
      expect(searched[index].most === 0).toBe(Math.max(...pending) === 0);
      for (const { most } of [searched[index], counted[index]])
        expect(most).toBeGreaterThanOrEqual(Math.max(...pending));
    });
    const noneFits = all.every((left) => left.some((count) => count > 0));
    expect(cannotAllFit(free, claims, { steps: 1e6 })).toBe(noneFits);
    if (cannotAllFit(free, claims, { steps: 0 })) expect(noneFits).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test("counting alone proves that a few tasks fit on many nearly full nodes", () => {
  const free = Array.from({ length: 50 }, () => Float64Array.of(4));
  const most = free.map(() => Infinity);
  const claims = Array.from({ length: 20 }, () => ({ count: 2, needs: [{ kind: 0, amount: 4 }], most, sure: most }));
  expect(pendingOf(free, claims, { steps: -1 })).toEqual(claims.map(() => ({ least: 0, most: 0 })));
});
