import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../../base/text.js";
import type { EventView } from "../api.js";
import { clock, Empty, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Table } from "./table.js";

const FAILURES = new Set(["crash", "crash loop", "OOM kill", "unhealthy", "guard", "FAILED"]);
const ROWS_AT_FIRST = 50;

export const isFailure = ({ what }: EventView): boolean => FAILURES.has(what);

/** Every plan is of one kind, whatever its number. */
export const kindOf = ({ what }: EventView): string => what.replace(/ \d+$/, "");

type EventsProps = { title: string; events: EventView[]; untitled?: boolean; atFirst?: number };

export function Events({ events, ...look }: EventsProps): VNode {
  const newest = events.toReversed();
  const rows = newest.map(({ at, what, detail }) => [clock(at), what, detail]);
  return <Table {...look} columns={["When", "What", "Detail"]} rows={rows} isBad={(row) => isFailure(newest[row]!)} />;
}

export function Timeline(): VNode {
  const [kind, setKind] = useState("");
  const show = (events: EventView[]): VNode => {
    if (events.length === 0) return <Empty>Nothing has happened in the last week.</Empty>;
    const chosen = events.filter((event) =>
      kind === "failures" ? isFailure(event) : kind === "" || kindOf(event) === kind,
    );
    return (
      <>
        <div class="controls">
          <label>
            Show{" "}
            <select value={kind} onChange={(event) => setKind(event.currentTarget.value)}>
              <option value="">everything</option>
              <option value="failures">every failure</option>
              {[...new Set(events.map(kindOf))].sort().map((each) => (
                <option value={each}>{each}</option>
              ))}
            </select>
          </label>
          <span class="faint">
            The latest {plural(events.length, "event")} of the last week, newest first, in your time zone.{" "}
            <code>swarmopt history</code> goes further back.
          </span>
        </div>
        {chosen.length === 0 && <Empty>There is no such event.</Empty>}
        <Events untitled title="Timeline" events={chosen} atFirst={ROWS_AT_FIRST} />
      </>
    );
  };
  return <Loaded polled={usePolled<EventView[]>("api/history")} show={show} />;
}
