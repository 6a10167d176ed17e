import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { percentile } from "../../base/collections.js";
import { DAY, formatDuration, MINUTE } from "../../base/units.js";
import type { EventView } from "../api.js";
import { clock } from "./parts.js";
import { isFailure, kindOf } from "./timeline.js";

export type Line = { label: string; values: (number | null)[] };
/** A level across the chart. */
export type Guide = { label: string; value: number; isLimit?: boolean };
/** `least` is what the axis shows at least, and `steps` are the distances that its marks may have. */
export type Unit = { format: (value: number) => string; least: number; steps?: number[] };

type ChartProps = {
  title: string;
  times: number[];
  step: number;
  lines: Line[];
  guides: Guide[];
  unit: Unit;
  events: EventView[];
};

/** Each can be told from both backgrounds. */
const COLOURS = ["#3b82f6", "#10a37f", "#d97706", "#db4f9b", "#8b5cf6", "#0ea5b7", "#84991c", "#8a94a5"];
const HEIGHT = 240;
const LABEL = { size: 11, rows: [0, 1] };
/** These are too many to mark, or have marks of their own. */
const UNMARKED = new Set(["plan", "limits"]);

const themed = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(name);

/** A line for each event, and above it its kind, where that has room. Failures get the room first. */
function drawEvents(plot: uPlot, events: EventView[]): void {
  const { ctx, bbox } = plot;
  const [size, right] = [LABEL.size * devicePixelRatio, bbox.left + bbox.width];
  const labels: { what: string; row: number; from: number; to: number }[] = [];
  const shown = events.filter((event) => !UNMARKED.has(kindOf(event)) && event.at >= plot.data[0][0]!).reverse();
  ctx.save();
  Object.assign(ctx, {
    lineWidth: devicePixelRatio,
    font: `${size}px system-ui, sans-serif`,
    textAlign: "left",
    textBaseline: "bottom",
  });
  ctx.setLineDash([2 * devicePixelRatio, 3 * devicePixelRatio]);
  for (const event of shown.sort((a, b) => Number(isFailure(b)) - Number(isFailure(a)))) {
    const x = Math.min(plot.valToPos(event.at, "x", true), right);
    ctx.strokeStyle = ctx.fillStyle = themed(isFailure(event) ? "--hot" : "--faint")();
    ctx.beginPath();
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
    const { width } = ctx.measureText(event.what);
    const left = Math.min(x - width / 2, right - width);
    const near = labels.filter(({ from, to }) => left < to + size / 2 && left + width > from - size / 2);
    const row = LABEL.rows.find((each) => near.every((label) => label.row !== each));
    if (row === undefined || near.some(({ what }) => what === event.what)) continue;
    labels.push({ what: event.what, row, from: left, to: left + width });
    ctx.fillText(event.what, left, bbox.top - row * 1.1 * size - 1);
  }
  ctx.restore();
}

/** A time in which nothing reported becomes a gap, so that no line is drawn across an outage. */
function dataOf({ times, lines, guides, step }: ChartProps): uPlot.AlignedData {
  const distances = times.slice(1).map((at, index) => at - times[index]!);
  const longest = 3 * Math.max(step, percentile(distances, 50));
  const withGaps = <T,>(values: T[], gap: (index: number) => T): T[] =>
    values.flatMap((value, index) => ((distances[index] ?? 0) > longest ? [value, gap(index)] : [value]));
  const all = withGaps(times, (index) => times[index]! + step);
  return [
    all,
    ...lines.map(({ values }) => withGaps(values, () => null)),
    ...guides.map(({ value }) => all.map(() => value)),
  ];
}

function optionsOf(
  { lines, guides, unit, step }: ChartProps,
  width: number,
  draw: (plot: uPlot) => void,
): uPlot.Options {
  const axis = { stroke: themed("--faint"), grid: { stroke: themed("--line"), width: 1 }, ticks: { show: false } };
  // With no pointer on the chart, as on a phone, the legend gives the latest figure.
  const value = (plot: uPlot, pointed: number | null, series: number, index: number | null): string => {
    const figure = index === null ? plot.data[series]?.at(-1) : pointed;
    return typeof figure === "number" ? unit.format(figure) : "–";
  };
  const when = (at: number, distance: number): string => {
    const [date, time] = new Date(at).toLocaleString("sv").split(" ");
    return distance >= DAY || time === "00:00:00" ? date!.slice(5) : time!.slice(0, distance < MINUTE ? 8 : 5);
  };
  return {
    width,
    height: HEIGHT,
    ms: 1,
    padding: [(LABEL.rows.length + 0.5) * LABEL.size, 16, 0, 0],
    scales: { y: { range: (_, _least, most) => [0, Math.max(unit.least, 1.08 * most)] } },
    axes: [
      {
        ...axis,
        size: 28,
        space: 70,
        values: (_, ticks, _axis, _space, distance) => ticks.map((at) => when(at, distance)),
      },
      { ...axis, size: 62, ...(unit.steps && { incrs: unit.steps }), values: (_, ticks) => ticks.map(unit.format) },
    ],
    series: [
      {
        label: `Mean over ${formatDuration(step)}`,
        value: (_, at, _series, index) => (index === null ? "latest" : clock(at)),
      },
      ...lines.map(({ label }, index) => ({ label, value, stroke: COLOURS[index % COLOURS.length], width: 1.5 })),
      ...guides.map(({ label, isLimit }) => ({
        label,
        value,
        stroke: themed(isLimit ? "--hot" : "--faint"),
        dash: [8, 5],
        points: { show: false },
      })),
    ],
    // The next refresh would undo a zoom.
    cursor: { drag: { x: false, y: false } },
    hooks: { draw: [draw] },
  };
}

/** Load over time, against its guides, with the events marked. */
export function Chart(props: ChartProps): VNode {
  const { title, times, step, lines, guides, events } = props;
  const frame = useRef<HTMLDivElement>(null);
  const drawn = useRef<uPlot>(undefined);
  const latestEvents = useRef(events);
  latestEvents.current = events;

  useEffect(() => {
    const holder = frame.current!;
    const options = optionsOf(props, holder.clientWidth, (plot) => drawEvents(plot, latestEvents.current));
    const plot = new uPlot(options, dataOf(props), holder);
    drawn.current = plot;
    const resizing = new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: HEIGHT }));
    resizing.observe(holder);
    return () => {
      resizing.disconnect();
      plot.destroy();
    };
  }, [step, [...lines, ...guides].map(({ label }) => label).join()]);
  // A new plot at each refresh would bring back the lines that the reader has hidden.
  useEffect(() => drawn.current?.setData(dataOf(props)), [times, events]);

  return (
    <figure class="card">
      <figcaption>{title}</figcaption>
      <div ref={frame} role="img" aria-label={`${title} over time`} />
    </figure>
  );
}
