import type { VNode } from "preact";
import { sum } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import type { EdgeView, Overview } from "../api.js";
import { Empty, Table } from "./parts.js";

const MOST_DRAWN = 24;
const RADIUS = 190;
const LONGEST_NAME = 22;

/** Services on a ring, in the order of their busiest edge, with a chord for each edge. */
function Graph({ edges }: { edges: EdgeView[] }): VNode {
  const names = [...new Set(edges.flatMap(({ from, to }) => [from, to]))];
  const place = (name: string, radius = RADIUS): [number, number] => {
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
    const [[cx, cy], [x, y]] = [place(name), place(name, RADIUS + 12)];
    const turn = names.length > 12 ? (Math.atan(y / x) * 180) / Math.PI : 0;
    return (
      <g>
        <circle cx={cx} cy={cy} r={5} />
        <text transform={`translate(${x} ${y}) rotate(${turn})`} dy="0.35em" text-anchor={x < 0 ? "end" : "start"}>
          {name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name}
        </text>
      </g>
    );
  };
  const height = names.length > 12 ? 660 : 460;
  return (
    <svg
      class="graph"
      viewBox={`-370 ${-height / 2} 740 ${height}`}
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
  const total = sum(traffic.map((edge) => edge.bytesPerSecond));
  const crossing = sum(traffic.map((edge) => edge.bytesPerSecond * edge.crossing));
  return (
    <>
      <p class="lead">
        {percent(crossing / (total || 1))} of {formatBytes(total)}/s crosses nodes.
      </p>
      <div class="card">
        <Graph edges={traffic.slice(0, MOST_DRAWN)} />
      </div>
      <p class="faint">The busiest edges. Amber ones mostly cross nodes.</p>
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
