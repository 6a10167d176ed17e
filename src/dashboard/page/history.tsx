import type { VNode } from "preact";
import type { EventView } from "../api.js";
import { clock, Empty, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Table } from "./table.js";

function show(events: EventView[]): VNode {
  if (events.length === 0) return <Empty>Nothing has happened in the last week.</Empty>;
  const rows = events.toReversed().map(({ at, what, detail }) => [clock(at), what, detail]);
  return <Table untitled title="History" columns={["When", "What", "Detail"]} rows={rows} />;
}

export function History(): VNode {
  return <Loaded polled={usePolled<EventView[]>("api/history")} show={show} />;
}
