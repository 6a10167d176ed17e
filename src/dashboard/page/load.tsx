import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { mean } from "../../base/collections.js";
import type { LoadView, Share } from "../api.js";
import { Chart, type Line } from "./chart.js";
import { clock, Empty, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Table } from "./table.js";

const RANGES = { "15m": "15 minutes", "1h": "hour", "6h": "6 hours", "1d": "day", "7d": "week" };
const MOST_LINES = 8;

/** A line a node, until that would be a tangle: then the extremes, the mean and the one node that was picked. */
function linesOf({ times, nodes }: LoadView, resource: keyof Share, picked: string): Line[] {
  const own = nodes.map((node) => ({ label: node.hostname, values: node[resource] }));
  if (own.length <= MOST_LINES && picked === "") return own;
  const across = (label: string, pick: (shares: number[]) => number): Line => ({
    label,
    values: times.map((_, step) => {
      const shares = own.flatMap(({ values }) => values[step] ?? []);
      return shares.length === 0 ? null : pick(shares);
    }),
  });
  const summary = [
    across("mean", mean),
    across("busiest", (all) => Math.max(...all)),
    across("idlest", (all) => Math.min(...all)),
  ];
  return [...summary, ...own.filter(({ label }) => label === picked)];
}

function Charts({ load, picked }: { load: LoadView; picked: string }): VNode {
  if (load.times.length < 2)
    return <Empty>No load is stored for this time yet. Agents report every few seconds.</Empty>;
  const marks = load.moves.map((move) => move.at);
  return (
    <>
      <Chart title="CPU" times={load.times} lines={linesOf(load, "cpu", picked)} marks={marks} />
      <Chart title="Memory" times={load.times} lines={linesOf(load, "memory", picked)} marks={marks} />
      <p class="faint">{load.basis}</p>
      <Table
        title="Moves, the dashed lines above"
        columns={["When", "What"]}
        rows={load.moves.toReversed().map((move) => [clock(move.at), move.message])}
      />
    </>
  );
}

export function LoadOverTime(): VNode {
  const [range, setRange] = useState("1h");
  const [picked, setPicked] = useState("");
  const polled = usePolled<LoadView>(`api/load?range=${range}`);
  return (
    <>
      <div class="controls">
        <label>
          The last{" "}
          <select value={range} onChange={(event) => setRange(event.currentTarget.value)}>
            {Object.entries(RANGES).map(([value, name]) => (
              <option value={value}>{name}</option>
            ))}
          </select>
        </label>
        <label>
          Node{" "}
          <select value={picked} onChange={(event) => setPicked(event.currentTarget.value)}>
            <option value="">all</option>
            {polled.data?.nodes.map(({ hostname }) => (
              <option value={hostname}>{hostname}</option>
            ))}
          </select>
        </label>
      </div>
      <Loaded polled={polled} show={(load) => <Charts load={load} picked={picked} />} />
    </>
  );
}
