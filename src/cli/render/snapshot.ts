import { sum } from "../../base/collections.js";
import { percent } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import { Placement } from "../../cluster/placement.js";
import { DATA_WORDS } from "../../cluster/plan-words.js";
import type { Snapshot } from "../../cluster/snapshot.js";
import { table } from "./table.js";

export function renderSnapshot(snapshot: Snapshot): string[] {
  const placement = new Placement(snapshot);
  const rows = snapshot.nodes.map((node) => [
    node.hostname,
    node.role,
    `${node.state}, ${node.availability}`,
    String(sum(placement.guests(node.id).values())),
    `${percent(placement.utilisation(node, "cpu"))} of ${Number(node.cpu.toFixed(2))}`,
    `${percent(placement.utilisation(node, "memory"))} of ${formatBytes(node.memory)}`,
    DATA_WORDS[node.data],
  ]);
  return table(["NODE", "ROLE", "STATE", "TASKS", "CPU", "MEMORY", "DATA"], rows);
}
