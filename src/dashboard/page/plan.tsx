import type { VNode } from "preact";
import { percent } from "../../base/text.js";
import type { Overview } from "../api.js";
import { Command } from "./command.js";
import { Prose } from "./names.js";
import { clock, Empty, Gauge } from "./parts.js";
import { Table } from "./table.js";

export function PendingPlan({ overview: { plan, hot } }: { overview: Overview }): VNode {
  if (!plan)
    return (
      <Empty>
        There is no plan yet. The daemon makes one on its schedule, and <code>swarmopt plan</code> makes one now.
      </Empty>
    );
  const touched = plan.nodes.filter(({ before, after }) => before.cpu !== after.cpu || before.memory !== after.memory);
  return (
    <>
      <h1>
        Plan {plan.id}. {plan.headline}
      </h1>
      <p class="faint">
        It was made at {clock(plan.at)}, and its status is {plan.status}.
        {plan.basis && ` Its figures are of that moment: ${plan.basis}.`}
      </p>
      {plan.held && (
        <p>
          The daemon is holding still. <Prose text={plan.held} />
        </p>
      )}
      {plan.command ? (
        <p>
          To carry out plan {plan.id}, run this on the same manager: <Command command={plan.command} />
        </p>
      ) : (
        plan.status === "proposed" &&
        plan.moves.length > 0 && (
          <p>
            It is too old to be applied. For a new one: <Command command="swarmopt plan" />
          </p>
        )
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
          ...[before.cpu, after.cpu, before.memory, after.memory].map((share) => <Gauge share={share} hot={hot} />),
        ])}
      />
      <Table
        title="Safe unlocks"
        columns={["Further gain", "Command"]}
        rows={plan.unlocks.map(({ gain, command }) => [`+${percent(gain)}`, <Command command={command} />])}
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
