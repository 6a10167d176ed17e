import type { VNode } from "preact";
import { percent } from "../../base/text.js";
import type { Overview } from "../api.js";
import { clock, Empty, Gauge, Prose } from "./parts.js";
import { Table } from "./table.js";

export function PendingPlan({ overview: { plan } }: { overview: Overview }): VNode {
  if (!plan)
    return (
      <Empty>
        There is no plan yet. The daemon makes one on its schedule, and <code>swarmopt plan</code> makes one now.
      </Empty>
    );
  const touched = plan.nodes.filter(({ before, after }) => before.cpu !== after.cpu || before.memory !== after.memory);
  return (
    <>
      <p class="lead">{plan.headline}</p>
      <p class="faint">
        Plan {plan.id}, made {clock(plan.at)}: {plan.status}.{plan.held && ` The daemon is holding still. ${plan.held}`}
      </p>
      {plan.command && (
        <p>
          To carry it out: <code>{plan.command}</code>
        </p>
      )}
      {plan.warnings.map((warning) => (
        <p class="faint">
          <Prose text={warning} />
        </p>
      ))}
      <Table
        title="Moves"
        columns={["Replica", "From", "To", "Why"]}
        rows={plan.moves.map(({ replica, from, to, reason }) => [replica, from, to, reason])}
      />
      <Table
        title="Nodes that change"
        columns={["Node", "CPU before", "CPU after", "Memory before", "Memory after"]}
        rows={touched.map(({ hostname, before, after }) => [
          hostname,
          ...[before.cpu, after.cpu, before.memory, after.memory].map((share) => <Gauge share={share} />),
        ])}
      />
      <Table
        title="Safe unlocks"
        columns={["Further gain", "Command"]}
        rows={plan.unlocks.map(({ gain, command }) => [`+${percent(gain)}`, <code>{command}</code>])}
      />
      {plan.unlocks.some(({ command }) => command.includes("--allow-restart")) && (
        <p class="faint">Allowing a restart means a brief downtime for that service.</p>
      )}
      <Table
        title="Left alone"
        columns={["Service", "Why", "To allow it"]}
        rows={plan.skipped.map(({ service, reason, remedy }) => [service, reason, remedy])}
      />
    </>
  );
}
