import { indexBy, sum } from "../../base/collections.js";
import { formatDuration } from "../../base/units.js";
import { whyClosed } from "../../cluster/eligibility.js";
import { STACK_LABEL } from "../../cluster/labels.js";
import { planningLoad } from "../../cluster/load-words.js";
import { pinsOf } from "../../cluster/pins.js";
import { DATA_WORDS, replicaName } from "../../cluster/plan-words.js";
import { crossingBytes } from "../../cluster/scores.js";
import type { Node } from "../../cluster/snapshot.js";
import { isServing } from "../../cluster/swarm.js";
import { describeFault } from "../../control/health.js";
import { perResource } from "../../control/load/planning.js";
import { alertsOf } from "../../control/observing/observer.js";
import type { NodeView, Overview, ServiceView } from "../../dashboard/api.js";
import { whyDataIsUnfit } from "../../policy/policy.js";
import { isActing, type Look } from "./look.js";
import { planOf } from "./plan.js";
import type { Source } from "./source.js";
import { workOf } from "./work.js";

export function nodeView({ placement, tasksOn }: Look, node: Node): NodeView {
  return {
    id: node.id,
    hostname: node.hostname,
    role: node.role,
    status: whyClosed(node)?.replace(`${node.hostname} is `, "") ?? DATA_WORDS[node.data],
    isDown: node.state === "down",
    size: { cpu: node.cpu, memory: node.memory },
    used: perResource((resource) => placement.utilisation(node, resource)),
    tasks: (tasksOn.get(node.id) ?? []).map((task) => ({
      name: replicaName(task),
      service: task.service,
      cpu: task.cpu,
      memory: task.memory,
    })),
  };
}

function serviceViews({ snapshot, state, placement, tasksOf, attempts }: Look): ServiceView[] {
  const live = indexBy(state.services, ({ name }) => name);
  return snapshot.services.map((service) => {
    const { name } = service;
    const { [STACK_LABEL]: _stack, ...labels } = service.labels;
    const [{ id, replicas: wanted }, tasks = []] = [live.get(name)!, tasksOf.get(name)];
    const isMeasured = tasks.some(({ data }) => data !== "estimated");
    return {
      name,
      labels,
      pin: pinsOf(service, placement.replicas(name))[0]?.reason,
      running: attempts.get(id)?.filter(isServing).length ?? 0,
      wanted,
      hostnames: [...placement.hosts(name).keys()].map((node) => placement.nodes.get(node)!.hostname),
      load: isMeasured ? perResource((resource) => sum(tasks.map((task) => task[resource]))) : undefined,
    };
  });
}

export function overviewOf(source: Source, look: Look): Overview {
  const { snapshot, placement, now } = look;
  const { daemon, load, policy } = source.settings;
  return {
    at: now,
    mode: daemon.mode,
    simulated: source.simulated ?? false,
    basis: planningLoad(snapshot.window!),
    trafficBasis: `the mean over up to ${formatDuration(load.window)}`,
    hot: policy.hot,
    alerts: source.health
      .faults()
      .map(describeFault)
      .concat(alertsOf(look, isActing(look)), whyDataIsUnfit(snapshot) ?? []),
    work: workOf(source, look),
    nodes: snapshot.nodes.map((node) => nodeView(look, node)),
    services: serviceViews(look),
    traffic: snapshot.traffic.map((edge) => ({
      ...edge,
      crossing: crossingBytes(placement, { ...edge, bytesPerSecond: 1 }),
    })),
    plan: planOf(source, now),
  };
}
