/** The page of one node or one service. */
import type { VNode } from "preact";
import type { EventView, LoadView, ServiceLoadView, SubjectView } from "../api.js";
import { Concerns } from "./attention.js";
import { NodeCharts, rangeOf, Ranges, ServiceCharts } from "./load.js";
import { Gauge, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Sections } from "./sections.js";
import { Events } from "./timeline.js";

type Address = { name: string; range?: string };
type SubjectProps = Address & { kind: "node" | "service"; hot?: number; charts: (events: EventView[]) => VNode };

const EVENTS_AT_FIRST = 6;

const query = ({ name, range }: Address): string => new URLSearchParams({ name, range: rangeOf(range) }).toString();

function Subject({ kind, name, range, hot, charts }: SubjectProps): VNode {
  const show = (subject: SubjectView): VNode => (
    <>
      <h1>{subject.name}</h1>
      <p class="faint">{subject.summary}</p>
      <Concerns concerns={subject.concerns} />
      <div class="pair">
        {subject.gauges.map(({ basis, used }) => (
          <div class="card">
            <Gauge name="CPU" share={used.cpu} hot={hot} />
            <Gauge name="Mem" share={used.memory} hot={hot} />
            <span class="faint small">{basis}.</span>
          </div>
        ))}
      </div>
      <div class="caption">
        <h2>Load</h2>
        <Ranges page={[kind, name]} range={rangeOf(range)} />
      </div>
      {charts(subject.events)}
      <Events title="Events of the last week" events={subject.events} atFirst={EVENTS_AT_FIRST} />
      <Sections sections={subject.sections} />
    </>
  );
  return <Loaded polled={usePolled<SubjectView>(`api/${kind}?${new URLSearchParams({ name })}`)} show={show} />;
}

export function NodePage({ hot, ...address }: Address & { hot?: number }): VNode {
  const polled = usePolled<LoadView>(`api/load?${query(address)}`);
  const charts = (events: EventView[]): VNode => (
    <Loaded polled={polled} show={(load) => <NodeCharts {...{ load, events, hot }} />} />
  );
  return <Subject kind="node" {...{ ...address, hot, charts }} />;
}

export function ServicePage(address: Address): VNode {
  const polled = usePolled<ServiceLoadView>(`api/service-load?${query(address)}`);
  const charts = (events: EventView[]): VNode => (
    <Loaded polled={polled} show={(load) => <ServiceCharts {...{ load, events }} />} />
  );
  return <Subject kind="service" {...{ ...address, charts }} />;
}
