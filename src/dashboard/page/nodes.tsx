import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import type { NodeView, Overview, Share, TaskView } from "../api.js";
import { addressOf } from "./address.js";
import { Empty, Gauge } from "./parts.js";

type CardProps = {
  node: NodeView;
  hot: number;
  pinned: ReadonlySet<string>;
  resource: keyof Share;
  isSought: (task: TaskView) => boolean;
};

const DENSE_FROM = 25;

function NodeCard({ node, hot, pinned, resource, isSought }: CardProps): VNode {
  const tasks = node.tasks.toSorted((a, b) => b[resource] - a[resource]);
  const block = (task: TaskView): VNode => (
    <span
      class={isSought(task) ? "match" : pinned.has(task.service) ? "pinned" : ""}
      style={{ width: `${(100 * task[resource]) / node.size[resource]}%` }}
      title={`${task.name}: ${task.cpu.toFixed(2)} cores, ${formatBytes(task.memory)}`}
    />
  );
  return (
    <a class={`card ${node.isDown ? "down" : ""}`} href={addressOf("node", node.hostname)}>
      <span class="title">
        <b>{node.hostname}</b>
        <span class="faint">{node.status === "measured" ? plural(tasks.length, "task") : node.status}</span>
      </span>
      {node.isDown ? (
        <span class="faint">Its load is unknown.</span>
      ) : (
        <>
          <Gauge name="CPU" share={node.used.cpu} hot={hot} />
          <Gauge name="Mem" share={node.used.memory} hot={hot} />
          <span class="tasks" aria-hidden="true">
            {tasks.map(block)}
          </span>
        </>
      )}
    </a>
  );
}

export function NodeMap({ overview }: { overview: Overview }): VNode {
  const [filter, setFilter] = useState("");
  const [resource, setResource] = useState<keyof Share>("cpu");
  const [byLoad, setByLoad] = useState(overview.nodes.length >= DENSE_FROM);
  const fits = (name: string): boolean => name.toLowerCase().includes(filter.trim().toLowerCase());
  const isSought = (task: TaskView): boolean => filter.trim() !== "" && fits(task.name);
  const nodes = overview.nodes.filter((node) => fits(node.hostname) || node.tasks.some(isSought));
  if (byLoad) nodes.sort((a, b) => Number(b.isDown) - Number(a.isDown) || b.used[resource] - a.used[resource]);
  const pinned = new Set(overview.services.flatMap(({ name, pin }) => (pin === undefined ? [] : name)));
  return (
    <>
      <div class="controls">
        <input
          type="search"
          aria-label="Find a node or service"
          placeholder="Find a node or service"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <label>
          Tasks by{" "}
          <select onChange={(event) => setResource(event.currentTarget.value as keyof Share)}>
            <option value="cpu">CPU</option>
            <option value="memory">memory</option>
          </select>
        </label>
        <label>
          <input type="checkbox" checked={byLoad} onChange={() => setByLoad(!byLoad)} /> Busiest first
        </label>
        <span class="faint">
          <span class="key" /> can move <span class="key pinned" /> pinned
        </span>
      </div>
      <p class="faint">Load is {overview.basis}.</p>
      {nodes.length === 0 && <Empty>No node or service has that in its name.</Empty>}
      <div class={`map ${nodes.length >= DENSE_FROM ? "dense" : ""}`}>
        {nodes.map((node) => (
          <NodeCard key={node.id} hot={overview.hot} {...{ node, pinned, resource, isSought }} />
        ))}
      </div>
    </>
  );
}
