import type { VNode } from "preact";
import type { Block } from "../../base/blocks.js";
import type { Section, SectionsView } from "../api.js";
import { Command } from "./command.js";
import { Prose } from "./names.js";
import { clock, Loaded } from "./parts.js";
import { usePolled } from "./polling.js";
import { Table } from "./table.js";

/** A page has several tables, so each starts short, unless that would hide only a few rows. */
const ROWS_AT_FIRST = 10;

/** A terminal's headings are in capitals. */
const heading = (column: string): string =>
  (column[0] + column.slice(1).toLowerCase()).replace(/\bcpu\b/i, "CPU").replace("swarm ", "Swarm ");

function blockIn(title: string, block: Block): VNode {
  if ("columns" in block) {
    const atFirst = block.rows.length > 2 * ROWS_AT_FIRST ? ROWS_AT_FIRST : Infinity;
    return <Table untitled title={title} columns={block.columns.map(heading)} rows={block.rows} atFirst={atFirst} />;
  }
  return "text" in block ? (
    <p>
      <Prose text={block.text} />
    </p>
  ) : (
    <p>
      <Prose text={block.lead} />: <Command command={block.command} />
    </p>
  );
}

export function Sections({ sections }: { sections: Section[] }): VNode {
  return (
    <>
      {sections.map(({ title, blocks, at }) => (
        <section key={title}>
          <h2>
            {title} {at !== undefined && <span class="faint small">as of {clock(at)}</span>}
          </h2>
          {blocks.map((block) => blockIn(title, block))}
        </section>
      ))}
    </>
  );
}

export function PolledSections({ path }: { path: string }): VNode {
  return <Loaded polled={usePolled<SectionsView>(path)} show={({ sections }) => <Sections sections={sections} />} />;
}
