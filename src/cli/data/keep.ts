import { UserError } from "../../base/errors.js";
import { nameList, plural, shellWord } from "../../base/text.js";
import { keep } from "../../control/actions/keep/action.js";
import type { Controller } from "../../control/controller.js";
import { keepRequestOf } from "../../control/data/automatic.js";
import { type Holding, hostnameOf, namesOf, sourcesOf } from "../../control/data/holdings.js";
import { describeRefusal, isSafeAsItIs, type Keeping, planKeeping, whyUnkeepable } from "../../control/data/keeping.js";
import { readInventory } from "../../control/data/moving.js";
import { sizeText } from "../render/data.js";
import { paragraphs, table, wrap } from "../render/table.js";
import { printResult } from "../terminal.js";
import { proposeAndAct } from "./acting.js";
import { lookAtNodes } from "./look.js";
import { type DataCall, selectHoldings } from "./select.js";

function describeLeftAlone({ source, services, leftAlone }: Holding): string {
  const declare = `swarmopt set ${shellWord(services[0]!.name)} ${shellWord(`move-binds=${source}`)}`;
  const cure = leftAlone!.why === "undeclared" ? ` If it is theirs alone, first run: ${declare}` : "";
  return `${source} of ${namesOf({ services })} is left alone, since ${leftAlone!.reason}.${cure}`;
}

/** What a deploy is like while no daemon runs. */
async function cautionsOf({ swarm }: Controller, keepings: readonly Keeping[]): Promise<string[]> {
  const services = keepings.flatMap(({ group }) => group.services);
  const stored = await Promise.all(services.map(({ id }) => swarm.service(id)));
  const rollingBack = services.filter((_, index) => stored[index]?.spec.UpdateConfig?.FailureAction === "rollback");
  const givingUp = services.filter(
    ({ restartMaxAttempts, restartCondition }) => restartMaxAttempts || restartCondition === "none",
  );
  return [
    "A kept service waits for its node when that is down, and does not start empty elsewhere.",
    "`docker stack deploy` drops the constraint, and guards then refuse the service on other nodes. A running `swarmopt daemon` puts the constraint back within seconds. Without one, Swarm can take a minute or more to find the right node.",
    ...(rollingBack.length > 0
      ? [
          `Without a daemon, Swarm takes a guard's refusal for a failure and rolls a deploy back: ${namesOf({ services: rollingBack })}.`,
        ]
      : []),
    ...(givingUp.length > 0
      ? [
          `Without a daemon, Swarm may run out of restart attempts among the guards: ${namesOf({ services: givingUp })}. \`swarmopt recover\` then starts it.`,
        ]
      : []),
  ];
}

export async function keepData(controller: Controller, call: DataCall): Promise<void> {
  const inventory = await readInventory(controller);
  const holdings = selectHoldings(inventory, call.names);
  const isAll = call.names.length === 0;
  const chosen = inventory.groups.filter((group) => group.holdings.some((each) => holdings.includes(each)));
  const safe = chosen.filter((group) => isAll && !group.isKept && isSafeAsItIs(inventory, group));
  const ruled = chosen
    .filter((group) => !safe.includes(group))
    .map((group) => ({ group, blockers: whyUnkeepable(inventory, group) }));
  const open = ruled.filter(({ blockers }) => blockers.length === 0).map(({ group }) => group);
  const looked =
    open.length > 0
      ? await lookAtNodes(
          controller,
          inventory,
          open.flatMap((group) => group.holdings),
        )
      : undefined;
  const planned = open.map((group) => planKeeping(inventory, group, looked!.surveys));
  const keepings = planned.filter(({ blockers }) => blockers.length === 0);
  const refused = [...ruled, ...planned].filter(({ blockers }) => blockers.length > 0);
  const skipped = [
    ...refused.map(describeRefusal),
    ...holdings.filter(({ leftAlone }) => leftAlone).map(describeLeftAlone),
    ...safe.map(
      (group) =>
        `${namesOf(group)} needs nothing: its own constraints keep it on ${hostnameOf(inventory.state, group.home!)}.`,
    ),
  ];
  if (!isAll && (refused.length > 0 || keepings.length === 0))
    throw new UserError(`${skipped.join(" ")} Nothing was changed.`);
  if (!looked || keepings.length === 0) {
    if (refused.some(({ blockers }) => blockers.some(({ code }) => code === "closed")))
      throw new UserError(skipped.join(" "));
    return printResult(call.format, { kept: [], skipped, warnings: [] }, ["There is nothing to keep.", ...skipped]);
  }

  const { surveys, image } = looked;
  const kept = keepings.map(({ group, home, olderCopies }) => ({
    services: group.services.map(({ name }) => name),
    node: hostnameOf(inventory.state, home!),
    data: sourcesOf(group).map((source) => ({ source, bytes: surveys.sighting(home!, source)?.size?.bytes })),
    setAside: olderCopies.map(({ hostname, source, size }) => ({ node: hostname, source, bytes: size?.bytes })),
  }));
  const rows = kept.flatMap(({ services, node, data }) =>
    data.map(({ source, bytes }) => [nameList(services) || "none", source, node, sizeText(bytes)]),
  );
  const aside = kept.flatMap(({ setAside }) =>
    setAside.flatMap(({ node, source, bytes }) =>
      wrap(
        `The older copy of ${source} on ${node} (${sizeText(bytes)}) will be set aside. It is not deleted, and \`swarmopt data release\` puts it back.`,
      ),
    ),
  );
  const warnings = [
    ...keepings.flatMap((each) => each.warnings),
    ...surveys.unknown.map(
      ({ node, reason }) => `${node.hostname} gets its guards later, from a daemon or \`swarmopt recover\`: ${reason}.`,
    ),
    ...(await cautionsOf(controller, keepings)),
  ];
  const count = plural(kept.flatMap(({ services }) => services).length, "service");
  const preview = paragraphs(
    [`This ties ${count} to the node with the data. Nothing restarts.`],
    table(["SERVICE", "DATA", "NODE", "SIZE"], rows),
    aside,
  );
  const proposal = {
    facts: { kept, skipped, warnings },
    preview,
    notes: [...skipped, ...warnings],
    question: "Go ahead?",
  };
  await proposeAndAct(controller, call, proposal, [keep, keepRequestOf(keepings, surveys, image)]);
}
