import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { indexBy } from "../../base/collections.js";
import { plural } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import type { NodeView, Overview, ServiceView, Share, TaskView } from "../api.js";
import { Empty, Gauge } from "./parts.js";
import { Table } from "./table.js";

type CardProps = {
  node: NodeView;
  services: Map<string, ServiceView>;
  resource: keyof Share;
  isSought: (task: TaskView) => boolean;
};

const DENSE_FROM = 25;

function NodeCard({ node, services, resource, isSought }: CardProps): VNode {
  const [open, setOpen] = useState(false);
  const tasks = node.tasks.toSorted((a, b) => b[resource] - a[resource]);
  const row = ({ name, service, cpu, memory }: TaskView): string[] => {
    const { pin, labels = {} } = services.get(service) ?? {};
    return [
      name,
      cpu.toFixed(2),
      formatBytes(memory),
      pin === undefined ? "no" : `yes: ${pin}`,
      Object.entries(labels)
        .map((pair) => pair.join("="))
        .join(", "),
    ];
  };
  const block = (task: TaskView): VNode => (
    <span
      class={isSought(task) ? "match" : services.get(task.service)?.pin ? "pinned" : ""}
      style={{ width: `${(100 * task[resource]) / node.size[resource]}%` }}
      title={`${task.name}: ${task.cpu.toFixed(2)} cores, ${formatBytes(task.memory)}`}
    />
  );
  return (
    <details class="card" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="title">
          <b>{node.hostname}</b>
          <span class="faint">{node.status === "measured" ? plural(tasks.length, "task") : node.status}</span>
        </span>
        <Gauge name="CPU" share={node.used.cpu} />
        <Gauge name="Mem" share={node.used.memory} />
        <span class="tasks" aria-hidden="true">
          {tasks.map(block)}
        </span>
      </summary>
      {open && (
        <p class="faint">
          A {node.role} with {Number(node.size.cpu.toFixed(2))} cores and {formatBytes(node.size.memory)}: {node.status}
          .
        </p>
      )}
      {open && (
        <Table
          untitled
          title={`Tasks on ${node.hostname}`}
          columns={["Task", "Cores", "Memory", "Pinned", "Labels"]}
          rows={tasks.map(row)}
        />
      )}
    </details>
  );
}

export function MapView({ overview }: { overview: Overview }): VNode {
  const [filter, setFilter] = useState("");
  const [resource, setResource] = useState<keyof Share>("cpu");
  const [byLoad, setByLoad] = useState(overview.nodes.length >= DENSE_FROM);
  const fits = (name: string): boolean => name.toLowerCase().includes(filter.trim().toLowerCase());
  const isSought = (task: TaskView): boolean => filter.trim() !== "" && fits(task.name);
  const nodes = overview.nodes.filter((node) => fits(node.hostname) || node.tasks.some(isSought));
  if (byLoad) nodes.sort((a, b) => b.used[resource] - a.used[resource]);
  const services = indexBy(overview.services, (service) => service.name);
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
      {nodes.length === 0 && <Empty>No node or service has that in its name.</Empty>}
      <div class={`map ${nodes.length >= DENSE_FROM ? "dense" : ""}`}>
        {nodes.map((node) => (
          <NodeCard key={node.id} {...{ node, services, resource, isSought }} />
        ))}
      </div>
      <p class="faint">{overview.basis} Open a node for its tasks.</p>
    </>
  );
}
