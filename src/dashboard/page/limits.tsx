import type { VNode } from "preact";
import type { LimitsView } from "../api.js";
import { Empty, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Table } from "./table.js";

/** A limit that is not in force must not hide among hundreds that are. */
const urgencyOf = ({ state }: { state: string }): number => ["unknown", "failed"].indexOf(state);

function show({ limits, protections, notes }: LimitsView): VNode {
  if (limits.length + protections.length === 0)
    return (
      <Empty>
        No limits. Give a service one with <code>swarmopt set SERVICE cpuset=0-1</code>, or protect it from its
        neighbours with <code>limits=auto</code>.
      </Empty>
    );
  const ranked = limits.toSorted((a, b) => urgencyOf(b) - urgencyOf(a));
  return (
    <>
      <Table
        title="Limits, as each node last reported them"
        columns={["Task", "Node", "Limit", "Origin", "Wanted", "Actual", "State", "Why"]}
        rows={ranked.map((row) => [
          row.replica,
          row.node,
          row.limit,
          row.origin,
          row.wanted,
          row.actual,
          row.state,
          row.reason,
        ])}
        isBad={(row) => ranked[row]!.state === "failed"}
      />
      <Table
        title="Protected services"
        columns={["Service", "May wait, of its active time", "Set by", "State", "Why"]}
        rows={protections.map((row) => [row.service, row.target, row.source, row.state, row.reason])}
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
