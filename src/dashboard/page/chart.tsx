import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { percent } from "../../base/text.js";
import { clock } from "./parts.js";

export type Line = { label: string; values: (number | null)[] };
type ChartProps = { title: string; times: number[]; lines: Line[]; marks: number[] };

/** Each can be told from both backgrounds. */
const COLOURS = ["#3b82f6", "#d97706", "#10a37f", "#db4f9b", "#8b5cf6", "#0ea5b7", "#84991c", "#e5533d"];
const HEIGHT = 260;

const themed = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(name);

function drawMarks(plot: uPlot, marks: number[]): void {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.strokeStyle = themed("--faint")();
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([4, 4]);
  ctx.beginPath();
  for (const at of marks) {
    const x = Math.min(plot.valToPos(at, "x", true), bbox.left + bbox.width);
    if (x < bbox.left) continue;
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
  }
  ctx.stroke();
  ctx.restore();
}

/** With no pointer on the chart, as on a phone, the legend gives the latest figure. */
function legendValue(plot: uPlot, pointed: number | null, series: number, step: number | null): string {
  const share = step === null ? plot.data[series]?.at(-1) : pointed;
  return typeof share === "number" ? percent(share) : "–";
}

/** Utilisation over time, with a dashed line at each mark. */
export function Chart({ title, times, lines, marks }: ChartProps): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const drawn = useRef<uPlot>(undefined);
  const latestMarks = useRef(marks);
  latestMarks.current = marks;
  const data: uPlot.AlignedData = [times, ...lines.map((line) => line.values)];
  useEffect(() => {
    const holder = frame.current!;
    const axis = { stroke: themed("--faint"), grid: { stroke: themed("--line"), width: 1 }, ticks: { show: false } };
    const series = lines.map(({ label }, index) => ({
      label,
      stroke: COLOURS[index % COLOURS.length],
      width: 1.5,
      value: legendValue,
    }));
    const options: uPlot.Options = {
      width: holder.clientWidth,
      height: HEIGHT,
      ms: 1,
      scales: { y: { range: (_, _least, most) => [0, Math.max(1, most)] } },
      axes: [axis, { ...axis, values: (_, ticks) => ticks.map(percent) }],
      series: [{ value: (_, at, _series, step) => (step === null ? "latest" : clock(at)) }, ...series],
      // The next refresh would undo a zoom.
      cursor: { drag: { x: false, y: false } },
      hooks: { draw: [(plot) => drawMarks(plot, latestMarks.current)] },
    };
    const plot = new uPlot(options, data, holder);
    drawn.current = plot;
    const resizing = new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: HEIGHT }));
    resizing.observe(holder);
    return () => {
      resizing.disconnect();
      plot.destroy();
    };
  }, [lines.map((line) => line.label).join()]);
  // A new plot at each refresh would bring back the lines that the reader has hidden.
  useEffect(() => drawn.current?.setData(data), [times]);
  return (
    <>
      <h2>{title}</h2>
      <div class="card">
        <div ref={frame} role="img" aria-label={`${title} over time`} />
      </div>
    </>
  );
}
