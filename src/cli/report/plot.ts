import { printable } from "../../base/text.js";

type Format = (value: number) => string;
export type Dot = { name: string; colour: number; moves: number; hours: number };
export type Line = { name: string; values: readonly number[] };
export type Plot = { title: string; lines: Line[]; hours: number; format: Format; mark?: number };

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

/** `share` runs from 0 to 1 along the axis. */
const x = (share: number): string => (LEFT + share * (WIDTH - LEFT - RIGHT)).toFixed(1);
const y = (share: number): string => (HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM)).toFixed(1);
const rule = (share: number, kind: string): string => `<path class="${kind}" d="M${x(0)} ${y(share)}H${x(1)}"/>`;

/** A round value at or above `most`, and the grid up to it. */
function upright(most: number, format: Format): { top: number; grid: string[] } {
  const step = tickStep(most);
  const top = Math.ceil(most / step) * step;
  const label = (value: number): string =>
    `<text x="${LEFT - 6}" y="${y(value / top)}" dy="4" text-anchor="end">${format(value)}</text>`;
  return { top, grid: ticks(step, top).map((value) => rule(value / top, "grid") + label(value)) };
}

function along(length: number, format: Format): string[] {
  return ticks(tickStep(length), length).map(
    (value) => `<text x="${x(value / length)}" y="${HEIGHT - 8}" text-anchor="middle">${format(value)}</text>`,
  );
}

function figure(title: string, parts: readonly string[]): string {
  const svg = `<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${escaped(title)}">${parts.join("")}</svg>`;
  return `<figure><figcaption>${escaped(title)}</figcaption>${svg}</figure>`;
}

export const rounded: Format = (value) => String(Number(value.toPrecision(3)));

/** A figure with one line a contender over time. The page's style sheet colours the classes c0, c1 and so on. */
export function plot({ title, lines, hours, format, mark }: Plot): string {
  const series = lines.map(({ values }) => thinned(values));
  const { top, grid } = upright(Math.max(mark ?? 0, ...series.flat()) || 1, format);
  const [unit, length] = hours > 72 ? ["d", hours / 24] : ["h", hours];
  return figure(title, [
    ...grid,
    ...along(length, (time) => `${Number(time.toFixed(3))} ${unit}`),
    ...series.map((values, index) => {
      const points = values.map((value, at) => `${x((at + 1) / values.length)},${y(value / top)}`).join(" ");
      return `<polyline class="c${index}" points="${points}"><title>${escaped(lines[index]!.name)}</title></polyline>`;
    }),
    mark === undefined ? "" : rule(mark / top, "mark"),
  ]);
}

/** A figure of hours against moves. `colour` is the index of a dot's contender. */
export function scatter(title: string, dots: readonly Dot[]): string {
  const { top, grid } = upright(Math.max(...dots.map(({ hours }) => hours)) || 1, rounded);
  const length = Math.max(5, ...dots.map(({ moves }) => moves));
  return figure(title, [
    ...grid,
    ...along(length, rounded),
    ...dots.map(
      ({ name, colour, moves, hours }) =>
        `<circle class="c${colour}" cx="${x(moves / length)}" cy="${y(hours / top)}" r="4"><title>${escaped(name)}</title></circle>`,
    ),
  ]);
}
