import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { mean } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import { type EventView, type LoadView, RANGES, type ServiceLoadView, type Share } from "../api.js";
import { addressOf } from "./address.js";
import { Chart, type Line, type Unit } from "./chart.js";
import { Empty, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Events } from "./timeline.js";

const MOST_LINES = 8;
const RESOURCES = [
  ["cpu", "CPU"],
  ["memory", "Memory"],
] as const;
const SHARE: Unit = { format: percent, least: 1 };
const AMOUNTS: Record<keyof Share, Unit> = {
  cpu: { format: (cores) => String(Number(cores.toPrecision(2))), least: 0.01 },
  memory: { format: formatBytes, least: 2 ** 20, steps: Array.from({ length: 30 }, (_, power) => 2 ** (power + 16)) },
};

const NO_LOAD = <Empty>No load is stored for this time. Agents report every few seconds.</Empty>;
const NO_EVENTS: EventView[] = [];

export const rangeOf = (given = ""): string => (Object.hasOwn(RANGES, given) ? given : "1h");

/** The range is part of the address, so that a link shows what its sender saw. */
export function Ranges({ page, range }: { page: string[]; range: string }): VNode {
  return (
    <span class="ranges" role="group" aria-label="Range">
      {Object.entries(RANGES).map(([value, name]) => (
        <a
          href={addressOf(...page, value)}
          title={`The last ${name}`}
          aria-current={value === range ? "true" : undefined}
        >
          {value}
        </a>
      ))}
    </span>
  );
}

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

type NodeChartsProps = { load: LoadView; events: EventView[]; hot?: number; picked?: string };

export function NodeCharts({ load, events, hot, picked = "" }: NodeChartsProps): VNode {
  const { times, step, nodes, basis } = load;
  if (times.length < 2 || nodes.length === 0) return NO_LOAD;
  const guides = hot === undefined ? [] : [{ label: "hot", value: hot, isLimit: true }];
  return (
    <>
      <div class={nodes.length === 1 ? "pair" : "stack"}>
        {RESOURCES.map(([resource, title]) => (
          <Chart {...{ title, times, step, guides, events }} lines={linesOf(load, resource, picked)} unit={SHARE} />
        ))}
      </div>
      <p class="faint">{basis}</p>
    </>
  );
}

export function ServiceCharts({ load, events }: { load: ServiceLoadView; events: EventView[] }): VNode {
  const { times, step, busiest, mean: usual, limit, reservation, basis } = load;
  if (times.length < 2 || busiest.cpu.every((value) => value === null)) return NO_LOAD;
  const chart = ([resource, name]: (typeof RESOURCES)[number]): VNode => {
    const lines = [
      { label: usual ? "busiest replica" : "use", values: busiest[resource] },
      ...(usual ? [{ label: "mean replica", values: usual[resource] }] : []),
    ];
    const guides = [
      { label: "limit", value: limit[resource], isLimit: true },
      { label: "reservation", value: reservation[resource] },
    ].filter(({ value }) => value > 0);
    const title = `${name}${resource === "cpu" ? ", in cores" : ""}${limit[resource] > 0 ? "" : ", with no limit"}`;
    return <Chart {...{ title, times, step, lines, guides, events }} unit={AMOUNTS[resource]} />;
  };
  return (
    <>
      <div class="pair">{RESOURCES.map(chart)}</div>
      <p class="faint">{basis}</p>
    </>
  );
}

export function LoadOverTime({ range: given, hot }: { range?: string; hot?: number }): VNode {
  const [picked, setPicked] = useState("");
  const range = rangeOf(given);
  const polled = usePolled<LoadView>(`api/load?range=${range}`);
  const from = polled.data?.times[0] ?? Infinity;
  const all = usePolled<EventView[]>("api/history").data ?? NO_EVENTS;
  const events = all.filter(({ at, what }) => at >= from && ["move", "FAILED", "node"].includes(what));
  return (
    <>
      <div class="controls">
        <Ranges page={["load"]} range={range} />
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
      <Loaded polled={polled} show={(load) => <NodeCharts {...{ load, events, hot, picked }} />} />
      <Events title="Moves and changes of nodes, as marked above" events={events} />
    </>
  );
}
