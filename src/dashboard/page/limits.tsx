import type { VNode } from "preact";
import type { LimitsView } from "../api.js";
import { limitTables } from "../limit-tables.js";
import { Empty, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Table } from "./table.js";

function show(view: LimitsView): VNode {
  const tables = limitTables(view);
  if (tables.length === 0)
    return (
      <Empty>
        No limits. Give a service one with <code>swarmopt set SERVICE cpuset=0-1</code>, or protect it from its
        neighbours with <code>limits=auto</code>.
      </Empty>
    );
  return (
    <>
      {tables.map(({ failed, ...table }) => (
        <Table key={table.title} {...table} isBad={(row) => row < failed} />
      ))}
      {view.notes.map((note) => (
        <p class="faint">{note}</p>
      ))}
    </>
  );
}

export function Limits(): VNode {
  return <Loaded polled={usePolled<LimitsView>("api/limits")} show={show} />;
}
