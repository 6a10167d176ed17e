import type { VNode } from "preact";
import { sum } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import type { EdgeView, Overview } from "../api.js";
import { Empty } from "./parts.js";
import { Table } from "./table.js";

/** `reach` is from the centre to the end of the longest name. Beyond `mostLevel` names, they turn to fit. */
type Ring = { edges: number; radius: number; reach: number; longestName: number; mostLevel: number };

const WIDE: Ring = { edges: 24, radius: 190, reach: 370, longestName: 22, mostLevel: 12 };
const NARROW: Ring = { edges: 8, radius: 70, reach: 195, longestName: 15, mostLevel: 4 };

/** Services on a ring, in the order of their busiest edge, with a chord for each edge. */
function Graph({ edges, ring }: { edges: EdgeView[]; ring: Ring }): VNode {
  const names = [...new Set(edges.flatMap(({ from, to }) => [from, to]))];
  const place = (name: string, radius = ring.radius): [number, number] => {
    const angle = (2 * Math.PI * (names.indexOf(name) + 0.5)) / names.length;
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  };
  const chord = ({ from, to, bytesPerSecond, crossing }: EdgeView): VNode => {
    const [start, end] = [place(from), place(to)];
    const bend = [(start[0] + end[0]) / 5, (start[1] + end[1]) / 5];
    const width = 1 + 9 * Math.sqrt(bytesPerSecond / (edges[0]!.bytesPerSecond || 1));
    return (
      <path
        class={crossing > 0.5 ? "far" : ""}
        d={`M${start.join()} Q${bend.join()} ${end.join()}`}
        stroke-width={width}
      >
        <title>{`${from} → ${to}: ${formatBytes(bytesPerSecond)}/s`}</title>
      </path>
    );
  };
  const vertex = (name: string): VNode => {
    const [[cx, cy], [x, y]] = [place(name), place(name, ring.radius + 12)];
    const turn = names.length > ring.mostLevel ? (Math.atan(y / x) * 180) / Math.PI : 0;
    return (
      <g>
        <circle cx={cx} cy={cy} r={5} />
        <text transform={`translate(${x} ${y}) rotate(${turn})`} dy="0.35em" text-anchor={x < 0 ? "end" : "start"}>
          {name.length > ring.longestName ? `…${name.slice(1 - ring.longestName)}` : name}
        </text>
      </g>
    );
  };
  const height = 2 * (names.length > ring.mostLevel ? ring.reach : ring.radius + 40);
  return (
    <svg
      class="graph"
      viewBox={`${-ring.reach} ${-height / 2} ${2 * ring.reach} ${height}`}
      role="img"
      aria-label="The busiest edges, also in the table below"
    >
      {edges.map(chord)}
      {names.map(vertex)}
    </svg>
  );
}

export function TrafficView({ overview: { traffic } }: { overview: Overview }): VNode {
  if (traffic.length === 0)
    return (
      <Empty>
        No traffic between services has been counted. Agents count it on overlay networks, and{" "}
        <code>swarmopt doctor</code> says where they cannot.
      </Empty>
    );
  const ring = matchMedia("(max-width: 40rem)").matches ? NARROW : WIDE;
  const total = sum(traffic.map((edge) => edge.bytesPerSecond));
  const crossing = sum(traffic.map((edge) => edge.bytesPerSecond * edge.crossing));
  return (
    <>
      <p class="lead">
        {percent(crossing / (total || 1))} of {formatBytes(total)}/s crosses nodes.
      </p>
      <div class="card">
        <Graph edges={traffic.slice(0, ring.edges)} ring={ring} />
      </div>
      <p class="faint">
        {traffic.length > ring.edges ? `The ${ring.edges} busiest of ${traffic.length} edges` : "Every edge"}. Amber
        ones mostly cross nodes.
      </p>
      <Table
        title="Edges"
        columns={["Caller", "Callee", "Rate", "Crosses nodes"]}
        rows={traffic.map((edge) => [
          edge.from,
          edge.to,
          `${formatBytes(edge.bytesPerSecond)}/s`,
          percent(edge.crossing),
        ])}
      />
    </>
  );
}
