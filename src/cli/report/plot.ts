import { printable } from "../../base/text.js";

export type Line = { name: string; values: readonly number[] };
export type Plot = { title: string; lines: Line[]; hours: number; format: (value: number) => string; mark?: number };

const [WIDTH, HEIGHT] = [480, 240];
const [LEFT, RIGHT, TOP, BOTTOM] = [48, 16, 10, 26];
const MOST_POINTS = 400;

export function escaped(text: string): string {
  return printable(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The least of 1, 2, 5, 10, 20 and so on that cuts `range` into five parts at most. */
function tickStep(range: number): number {
  const unit = 10 ** Math.floor(Math.log10(range / 5));
  return unit * ([1, 2, 5].find((factor) => 5 * factor * unit >= range) ?? 10);
}

function ticks(step: number, end: number): number[] {
  return Array.from({ length: Math.floor(end / step + 1e-9) + 1 }, (_, index) => index * step);
}

/** A long series keeps the highest value of each stretch, so that no peak is lost. */
function thinned(values: readonly number[]): number[] {
  const stretch = Math.ceil(values.length / MOST_POINTS);
  return Array.from({ length: Math.ceil(values.length / stretch) }, (_, index) =>
    Math.max(...values.slice(index * stretch, (index + 1) * stretch)),
  );
}

/** A figure with one line a contender over time. The page's style sheet colours the classes c0, c1 and so on. */
export function plot({ title, lines, hours, format, mark }: Plot): string {
  const series = lines.map(({ values }) => thinned(values));
  const most = Math.max(mark ?? 0, ...series.flat()) || 1;
  const step = tickStep(most);
  const top = Math.ceil(most / step) * step;
  const x = (share: number): string => (LEFT + share * (WIDTH - LEFT - RIGHT)).toFixed(1);
  const y = (value: number): string => (HEIGHT - BOTTOM - (value / top) * (HEIGHT - TOP - BOTTOM)).toFixed(1);
  const rule = (value: number, kind: string): string => `<path class="${kind}" d="M${x(0)} ${y(value)}H${x(1)}"/>`;
  const [unit, length] = hours > 72 ? ["d", hours / 24] : ["h", hours];
  const parts = [
    ...ticks(step, top).map(
      (value) =>
        `${rule(value, "grid")}<text x="${LEFT - 6}" y="${y(value)}" dy="4" text-anchor="end">${format(value)}</text>`,
    ),
    ...ticks(tickStep(length), length).map(
      (time) =>
        `<text x="${x(time / length)}" y="${HEIGHT - 8}" text-anchor="middle">${Number(time.toFixed(3))} ${unit}</text>`,
    ),
    ...series.map((values, index) => {
      const points = values.map((value, at) => `${x((at + 1) / values.length)},${y(value)}`).join(" ");
      return `<polyline class="c${index}" points="${points}"><title>${escaped(lines[index]!.name)}</title></polyline>`;
    }),
    mark === undefined ? "" : rule(mark, "mark"),
  ];
  const svg = `<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${escaped(title)}">${parts.join("")}</svg>`;
  return `<figure><figcaption>${escaped(title)}</figcaption>${svg}</figure>`;
}
