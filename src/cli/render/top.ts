import { matchesPattern, percent } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import type { UsageRow, UsageViews } from "../../control/load/latest.js";
import type { Usage } from "../../store/packing.js";
import { terminalWidth } from "../terminal.js";
import { bar, table } from "./table.js";

export type Selection = { sort?: string; filter?: string; limit?: number };

const MEASURES: Record<string, (usage: Usage, row: UsageRow) => number> = {
  cpu: ({ cpu }, { size }) => cpu / (size?.cpu || 1),
  memory: ({ memory }, { size }) => memory / (size?.memory || 1),
  disk: (usage) => usage.diskRead + usage.diskWrite,
  network: (usage) => usage.networkIn + usage.networkOut,
  throttled: (usage) => usage.throttled,
};

export function selectRows(rows: readonly UsageRow[], { sort = "cpu", filter = "", limit }: Selection): UsageRow[] {
  const pattern = filter.includes("*") ? filter : `*${filter}*`;
  const measure = (row: UsageRow): number => (sort === "name" ? 0 : row.usage ? MEASURES[sort]!(row.usage, row) : -1);
  return rows
    .filter(({ name, node = name }) => matchesPattern(pattern, name) || matchesPattern(pattern, node))
    .sort((a, b) => measure(b) - measure(a) || a.name.localeCompare(b.name, "en", { numeric: true }))
    .slice(0, limit);
}

export function renderTop(view: keyof UsageViews, rows: readonly UsageRow[]): string[] {
  const width = terminalWidth();
  const gauge = (share: number, figure: string): string =>
    width >= 120 ? `${bar(share)} ${percent(share).padStart(4)} ${figure}` : `${percent(share).padStart(4)} ${figure}`;
  const rates = (...values: number[]): string[] => (width >= 100 ? values : [values[0]! + values[1]!]).map(formatBytes);
  const cells = ({ usage, size }: UsageRow): string[] => {
    if (!usage) return ["not measured"];
    const [cpu, memory] = [usage.cpu.toFixed(2), formatBytes(usage.memory)];
    return [
      ...(size ? [gauge(usage.cpu / size.cpu, cpu), gauge(usage.memory / size.memory, memory)] : [cpu, memory]),
      ...rates(usage.diskRead, usage.diskWrite),
      ...rates(usage.networkIn, usage.networkOut),
      percent(usage.throttled),
    ];
  };
  const second = (row: UsageRow): string =>
    row.node ?? (row.usage && row.measured < row.tasks ? `${row.measured} of ${row.tasks}` : String(row.tasks));
  const io = width >= 100 ? ["READ/S", "WRITE/S", "NET IN/S", "NET OUT/S"] : ["DISK/S", "NET/S"];
  return table(
    [view.slice(0, -1).toUpperCase(), view === "tasks" ? "NODE" : "TASKS", "CPU CORES", "MEMORY", ...io, "THROTTLED"],
    rows.map((row) => [row.name, second(row), ...cells(row)]),
  );
}
