import { groupBy } from "../../base/collections.js";
import { nameList, plural } from "../../base/text.js";
import { formatDuration, SECOND } from "../../base/units.js";
import { labelFaults } from "../../cluster/label-faults.js";
import { isOpen } from "../../cluster/placement.js";
import { LINGERING, outrunsItsProxy } from "../../cluster/polling-proxy.js";
import { idleRules } from "../../config/overlay.js";
import type { Settings } from "../../config/settings.js";
import type { NodeFacts } from "../../store/samples.js";
import { tieFindings } from "../actions/drain/findings.js";
import { needsRecovery } from "../actions/move/leftovers.js";
import { describeAction } from "../actions/records.js";
import type { Observation } from "../observing/observer.js";
import { fail, failureOf, type Finding, ok, orElse, warn } from "./finding.js";
import { survivalFindings } from "./survival-check.js";

type Evidence = { observation: Observation; facts: ReadonlyMap<string, NodeFacts>; settings: Settings };
type Check = (evidence: Evidence) => Finding[];

const MOST_SKEW = 5 * SECOND;

/** The nodes whose agent has reported lately, with what it said. */
function reporting({
  observation: { snapshot, now },
  facts,
  settings,
}: Evidence): (NodeFacts & { hostname: string })[] {
  return snapshot.nodes.flatMap(({ id, hostname }) => {
    const found = facts.get(id);
    return found && now - found.reportedAt <= settings.load.staleAfter ? { ...found, hostname } : [];
  });
}

const names = (nodes: readonly { hostname: string }[]): string => nameList(nodes.map((node) => node.hostname));

const quorum: Check = ({ observation: { state, unsteady } }) => {
  const managers = state.nodes.filter((node) => node.manager).length;
  const down = state.nodes.filter((node) => node.state !== "ready");
  const findings = [
    ...(unsteady === undefined ? [] : [fail("quorum", unsteady, "Bring the missing managers back, or demote them.")]),
    ...(managers < 3
      ? [
          warn(
            "quorum",
            `With ${plural(managers, "manager")}, losing one stops all scheduling.`,
            "Have three: docker node promote NODE",
          ),
        ]
      : []),
    ...(down.length > 0
      ? [warn("nodes", `Not ready: ${names(down)}.`, "Start Docker there, or: docker node rm NODE")]
      : []),
  ];
  return orElse(findings, ok("quorum", `${managers} managers, and ${state.nodes.length} nodes ready.`));
};

const agents: Check = (evidence) => {
  const { observation, facts, settings } = evidence;
  const heard = new Set(reporting(evidence).map((node) => node.nodeId));
  const open = observation.snapshot.nodes.filter(isOpen);
  if (heard.size === 0)
    return [
      warn(
        "agents",
        `No daemon has stored a report in ${settings.dataDir} lately, so load is estimated.`,
        "Run swarmopt install here, or name the daemon's --data-dir.",
      ),
    ];
  // Agents send what they have kept at once, while a daemon's own first sample takes an interval.
  const starting = open.filter(({ id }) => id === observation.state.localNodeId && !facts.has(id));
  const silent = groupBy(
    open.filter((node) => !heard.has(node.id) && !starting.includes(node)),
    ({ id }) => facts.has(id),
  );
  const findings = [...silent].map(([known, nodes]) =>
    fail(
      "agents",
      `${known ? "No longer reporting" : "Never reported"}: ${names(nodes)}. Unattended runs will not act.`,
      `Run swarmopt install here, which starts an agent there or says why it cannot reach port ${settings.agent.port}.`,
    ),
  );
  const waits = starting.map(({ hostname }) =>
    warn(
      "agents",
      `This manager, ${hostname}, has no sample yet.`,
      `If its daemon has just started, wait ${formatDuration(2 * settings.agent.interval)}. If none runs: swarmopt daemon`,
    ),
  );
  return orElse([...findings, ...waits], ok("agents", `${plural(open.length, "node")} reporting.`));
};

const cgroups: Check = (evidence) => {
  const nodes = reporting(evidence);
  const slow = nodes.filter((node) => node.source === "docker-stats");
  const findings = [
    ...(slow.length > 0
      ? [
          warn(
            "cgroups",
            `Measured through docker stats, which costs more: ${names(slow)}.`,
            "Let the agent read /sys/fs/cgroup; in a container, set agent.hostRoot.",
          ),
        ]
      : []),
    ...[...groupBy(nodes, (node) => node.flowFault)].flatMap(([fault, affected]) =>
      fault === undefined
        ? []
        : { ...failureOf("traffic", `Not counted on ${names(affected)}: ${fault}.`), status: "warn" as const },
    ),
  ];
  return nodes.length === 0 ? [] : orElse(findings, ok("cgroups", `Read on every node that reports.`));
};

const clocks: Check = (evidence) => {
  const nodes = reporting(evidence);
  const findings = nodes.flatMap(({ hostname, clockAhead = 0 }) =>
    Math.abs(clockAhead) <= MOST_SKEW
      ? []
      : warn(
          "clocks",
          `${hostname} is ${formatDuration(Math.abs(clockAhead))} ${clockAhead > 0 ? "ahead of" : "behind"} this manager.`,
          "Run NTP on both, then restart its agent.",
        ),
  );
  return nodes.length === 0
    ? []
    : orElse(findings, ok("clocks", `Within ${formatDuration(MOST_SKEW)} of this manager's.`));
};

const configuration: Check = ({ observation: { snapshot }, settings }) => {
  const faults = [...labelFaults(snapshot), ...idleRules(snapshot, settings)];
  return orElse(
    faults.map((fault) => warn("config", fault, "Correct it, or remove it.")),
    ok("config", "Settings and labels are understood."),
  );
};

const leftovers: Check = ({ observation: { state, ledger, paused, safetyChecks } }) => {
  const subject = ledger.journal
    ? `A ${describeAction(ledger.journal)} is under way or was interrupted.`
    : "A move left a label, a constraint or a pause.";
  const findings = [
    ...(needsRecovery(state, ledger) ? [fail("leftovers", subject, "swarmopt recover")] : []),
    ...(paused === undefined ? [] : [warn("pause", paused, "swarmopt resume")]),
    ...(safetyChecks.alarm === undefined ? [] : [failureOf("safety", safetyChecks.alarm.reason)]),
  ];
  return orElse(findings, ok("leftovers", "No move is open, and nothing of one is left."));
};

const ties: Check = ({ observation: { state } }) => tieFindings(state);

const proxies: Check = ({ observation: { snapshot } }) => {
  const exposed = snapshot.services.filter((service) => service.mode === "replicated" && outrunsItsProxy(service));
  return [...groupBy(exposed, ({ polledBy }) => polledBy)].map(([proxy, services]) =>
    warn(
      "proxy",
      `After a move or a deploy of ${nameList(services.map(({ name }) => name))}, ${proxy} calls the old task until it next polls.`,
      `If it keeps no data, ${LINGERING}.`,
    ),
  );
};

/** The checks that are quick on a swarm of any size. */
export function checkSwarmNow(evidence: Evidence): Finding[] {
  return [quorum, agents, cgroups, clocks, configuration, leftovers, ties, proxies].flatMap((check) => check(evidence));
}

/** What can be told from the swarm and the database alone. */
export function checkSwarm(evidence: Evidence): Finding[] {
  return [...checkSwarmNow(evidence), ...survivalFindings(evidence.observation)];
}
