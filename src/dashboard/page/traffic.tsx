import type { VNode } from "preact";
import { sum } from "../../base/collections.js";
import { nameList, percent, plural } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import type { EdgeView, LimitsView, Overview } from "../api.js";
import { Command } from "./command.js";
import { Empty, Gauge, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Table } from "./table.js";

/** `reach` is from the centre to the end of the longest name. Beyond `mostLevel` names, they turn to fit. */
type Ring = { edges: number; radius: number; reach: number; longestName: number; mostLevel: number };

const ROWS_AT_FIRST = 10;
const WIDE: Ring = { edges: 24, radius: 190, reach: 370, longestName: 22, mostLevel: 12 };
const NARROW: Ring = { edges: 8, radius: 70, reach: 195, longestName: 15, mostLevel: 4 };

/** Services on a ring, in the order of their busiest edge, with a chord for each edge. */
function Graph({ edges, ring, slow }: { edges: EdgeView[]; ring: Ring; slow: ReadonlySet<string> }): VNode {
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
      <g class={slow.has(name) ? "slow" : undefined}>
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
      aria-label="The busiest edges, also in the table above"
    >
      {edges.map(chord)}
      {names.map(vertex)}
    </svg>
  );
}

const time = (milliseconds: number): string => `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;

const crossingRate = ({ bytesPerSecond, crossing }: EdgeView): number => bytesPerSecond * crossing;

function Responses({ responses, basis, unmapped }: LimitsView): VNode {
  if (responses.length === 0)
    return (
      <Empty>
        No response times: no spans have arrived in {basis}. See <code>swarmopt traces</code>.
      </Empty>
    );
  const missed = responses.filter(({ goal }) => goal?.isMissed).map(({ service }) => service);
  const verdict =
    missed.length > 0
      ? `${nameList(missed)} ${missed.length === 1 ? "misses its" : "miss their"} latency goal.`
      : responses.some(({ goal }) => goal)
        ? "Every latency goal is met."
        : "No service has a latency goal.";
  return (
    <>
      <h1 class={missed.length > 0 ? "slow" : undefined}>{verdict}</h1>
      <Table
        title={`Response times over ${basis}, missed goals and then the slowest first`}
        columns={["Entry service", "Goal for the mean", "Mean", "p95", "Requests a second", "Application"]}
        rows={responses.map(({ service, goal, mean, p95, perSecond, application }) => [
          service,
          goal?.verdict ?? "none",
          time(mean),
          time(p95),
          perSecond.toFixed(1),
          application,
        ])}
        isBad={(row) => responses[row]!.goal?.isMissed ?? false}
        atFirst={Math.max(ROWS_AT_FIRST, missed.length)}
      />
      {unmapped.length > 0 && <p class="faint">Names in spans that fit no one service: {nameList(unmapped)}.</p>}
    </>
  );
}

function Edges({
  overview: { traffic, trafficBasis },
  slow,
}: {
  overview: Overview;
  slow: ReadonlySet<string>;
}): VNode {
  if (traffic.length === 0)
    return (
      <Empty>
        No traffic between services has been counted. Agents count it on overlay networks, and{" "}
        <code>swarmopt doctor</code> says where they cannot.
      </Empty>
    );
  const ring = matchMedia("(max-width: 40rem)").matches ? NARROW : WIDE;
  const [total, crossing] = [sum(traffic.map((edge) => edge.bytesPerSecond)), sum(traffic.map(crossingRate))];
  const ranked = traffic.toSorted((a, b) => crossingRate(b) - crossingRate(a));
  const rate = (bytes: number): string => `${formatBytes(bytes)}/s`;
  return (
    <>
      <Table
        title="Calls, ranked by what they send between nodes"
        columns={["Call", "Between nodes", "Share of all that crosses", "In all"]}
        rows={ranked.map((edge, index) => [
          `${index + 1}. ${edge.from} → ${edge.to}`,
          rate(crossingRate(edge)),
          <Gauge share={crossingRate(edge) / (crossing || 1)} hot={Infinity} />,
          rate(edge.bytesPerSecond),
        ])}
      />
      <p>
        {percent(crossing / (total || 1))} of {rate(total)} crosses nodes. A rate is {trafficBasis}. To see what moves
        would save: <Command command="swarmopt plan --goal traffic" />
      </p>
      <figure class="card">
        <Graph edges={traffic.slice(0, ring.edges)} ring={ring} slow={slow} />
        <p class="faint">
          {traffic.length > ring.edges
            ? `The ${ring.edges} busiest of ${plural(traffic.length, "call")}`
            : "Every call"}
          . Amber ones mostly cross nodes, and a red service misses its goal.
        </p>
      </figure>
    </>
  );
}

export function TrafficView({ overview }: { overview: Overview }): VNode {
  const polled = usePolled<LimitsView>("api/limits");
  const slow = new Set(polled.data?.responses.flatMap(({ service, goal }) => (goal?.isMissed ? service : [])));
  return (
    <>
      <Loaded polled={polled} show={(limits) => <Responses {...limits} />} />
      <Edges overview={overview} slow={slow} />
    </>
  );
}
