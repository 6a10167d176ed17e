import type { VNode } from "preact";
import { nameList } from "../../base/text.js";
import { formatBytes } from "../../base/units.js";
import type { Overview, ServiceView } from "../api.js";
import { Empty } from "./parts.js";
import { PolledSections } from "./sections.js";
import { Table } from "./table.js";

const NODES_NAMED = 3;

const isShort = ({ running, wanted = 0 }: ServiceView): boolean => running < wanted;

export function Services({ overview: { services, basis } }: { overview: Overview }): VNode {
  if (services.length === 0) return <Empty>The swarm has no service.</Empty>;
  const ranked = services.toSorted(
    (a, b) => Number(isShort(b)) - Number(isShort(a)) || (b.load?.cpu ?? 0) - (a.load?.cpu ?? 0),
  );
  const rows = ranked.map(({ name, running, wanted, load, hostnames, pin }) => [
    name,
    wanted === undefined ? String(running) : `${running} of ${wanted}`,
    load ? load.cpu.toFixed(2) : "not measured",
    load ? formatBytes(load.memory) : "not measured",
    nameList(hostnames, NODES_NAMED),
    pin === undefined ? "yes" : `no: ${pin}`,
  ]);
  return (
    <>
      <Table
        title="Services, those short of replicas and then the busiest first"
        columns={["Service", "Running", "Cores", "Memory", "Nodes", "Can move"]}
        rows={rows}
        isBad={(row) => isShort(ranked[row]!)}
      />
      <p class="faint">A service's load is {basis}.</p>
      <PolledSections path="api/advice" />
    </>
  );
}
