import type { VNode } from "preact";
import { nameList } from "../../base/text.js";
import type { LimitsView } from "../api.js";
import { Empty, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Table } from "./table.js";

const time = (milliseconds: number): string => `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;

/** A limit that is not in force must not hide among hundreds that are. */
const urgencyOf = ({ state }: { state: string }): number => ["unknown", "failed"].indexOf(state);

function show({ limits, notes, responses, unmapped }: LimitsView): VNode {
  return (
    <>
      {responses.length === 0 && (
        <Empty>
          No response times: no spans have arrived lately. See <code>swarmopt traces</code>.
        </Empty>
      )}
      <Table
        title="Response times, over five minutes, slowest first"
        columns={["Application", "Entry service", "Requests a second", "Mean", "p95"]}
        rows={responses
          .toSorted((a, b) => b.p95 - a.p95)
          .map((row) => [row.application, row.service, row.perSecond.toFixed(1), time(row.mean), time(row.p95)])}
      />
      {unmapped.length > 0 && <p class="faint">Names in spans that fit no one service: {nameList(unmapped)}.</p>}
      {limits.length === 0 && (
        <Empty>
          No limits. Give a service one with <code>swarmopt set SERVICE cpuset=0-1</code> or <code>limits=auto</code>.
        </Empty>
      )}
      <Table
        title="Limits"
        columns={["Service", "Node", "Limit", "Origin", "Wanted", "Actual", "State", "Why"]}
        rows={limits
          .toSorted((a, b) => urgencyOf(b) - urgencyOf(a))
          .map((row) => [row.service, row.node, row.limit, row.origin, row.wanted, row.actual, row.state, row.reason])}
      />
      {notes.map((note) => (
        <p class="faint">{note}</p>
      ))}
    </>
  );
}

export function Limits(): VNode {
  return <Loaded polled={usePolled<LimitsView>("api/limits")} show={show} />;
}
