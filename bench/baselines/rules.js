import { callGraphOf } from "../../dist/planners/model/call-graph.js";
import { DIMENSIONS } from "../../dist/planners/model/problem.js";
import { multioptScore } from "./multiopt.js";

const RANDOM_TRIES = 1000;

/** Makes moves until the budget or the moves run out, and keeps the plan as it was at its best for the goal. */
function follow(draft, deadline, moveOnce) {
  let best = { solution: draft.save(), total: draft.total };
  while (draft.moves < draft.budget && performance.now() < deadline && moveOnce())
    if (draft.total < best.total) best = { solution: draft.save(), total: draft.total };
  draft.load(best.solution);
  return draft.save();
}

/** Makes the legal move of an unmoved task that the rule likes most, if it likes any better than staying. */
function makeBestMove(draft, tasks, rule, deadline) {
  const { layout, problem } = draft;
  const refused = new Set();
  for (;;) {
    let best;
    let most = 1e-12;
    for (const task of tasks) {
      if (layout.at[task] !== problem.home[task]) continue;
      if (performance.now() >= deadline) break;
      const staying = rule(task, problem.home[task]);
      for (const node of problem.allowed[problem.serviceOf[task]].targets) {
        const relief = layout.admits(task, node) ? staying - rule(task, node) : 0;
        if (relief <= most || !layout.fits(task, node) || refused.has(task * problem.nodeCount + node)) continue;
        best = { task, node };
        most = relief;
      }
    }
    if (!best) return false;
    if (draft.attempt(best.task, best.node)) return true;
    refused.add(best.task * problem.nodeCount + best.node);
  }
}

function byRule(ruleFor) {
  return (draft, _random, { deadline }) => {
    const rule = ruleFor(draft);
    return follow(draft, deadline, () => makeBestMove(draft, draft.problem.movable, rule, deadline));
  };
}

/** A node's utilisation of CPU (0) or memory (1), with that many more copies of the task. */
function loadWith({ layout, problem }, node, resource, task, copies) {
  const { cpu, memory } = problem.snapshot.nodes[node];
  const used = layout.use[node * DIMENSIONS + resource] + copies * problem.demand[task * DIMENSIONS + resource];
  return used / (resource === 0 ? cpu : memory);
}

/** The best single move for the goal, again and again. */
export const greedy = byRule(
  (draft) => (task, node) => (node === draft.layout.at[task] ? 0 : draft.change(task, node)),
);

/** Swarm's own order of nodes: the fewest replicas of the service, and then the fewest tasks. It sees no load. */
export const spread = byRule(({ layout, problem }) => {
  const fixed = new Int32Array(problem.nodeCount);
  problem.home.forEach((node, task) => (fixed[node] += 1 - problem.isMovable[task]));
  return (task, node) => {
    const itself = Number(layout.at[task] === node);
    const twins = layout.count[problem.serviceOf[task] * problem.nodeCount + node] - itself;
    return twins * problem.tasks.length + fixed[node] + layout.residents[node].length - itself;
  };
});

export const multiopt = byRule((draft) => {
  const { layout, problem } = draft;
  const { first, peer } = callGraphOf(problem);
  return (task, node) => {
    const service = problem.serviceOf[task];
    const others = -Number(layout.at[task] === node);
    const cpu = loadWith(draft, node, 0, task, others);
    const memory = loadWith(draft, node, 1, task, others);
    let present = 0;
    for (let link = first[service]; link < first[service + 1]; link++)
      if (layout.count[peer[link] * problem.nodeCount + node] > 0) present++;
    return -multioptScore({
      cpu,
      memory,
      neededCpu: loadWith(draft, node, 0, task, others + 1) - cpu,
      neededMemory: loadWith(draft, node, 1, task, others + 1) - memory,
      related: present / Math.max(1, first[service + 1] - first[service]),
    });
  };
});

/** From the busiest node that can be relieved, the move that leaves the busier of its two nodes least loaded. */
export const leastLoad = (draft, _random, { deadline }) => {
  const { layout, problem } = draft;
  const load = (node, task = 0, copies = 0) =>
    Math.max(loadWith(draft, node, 0, task, copies), loadWith(draft, node, 1, task, copies));
  const rule = (task, node) => {
    const from = layout.at[task];
    return node === from ? load(from) : Math.max(load(from, task, -1), load(node, task, 1));
  };
  return follow(draft, deadline, () =>
    problem.openNodes
      .toSorted((a, b) => load(b) - load(a))
      .some((node) => makeBestMove(draft, problem.natives[node], rule, deadline)),
  );
};

/** Any legal move. */
export const atRandom = (draft, random, { deadline }) =>
  follow(draft, deadline, () => {
    const { movable, home, allowed, serviceOf } = draft.problem;
    for (let tries = 0; tries < RANDOM_TRIES; tries++) {
      const task = random.pick(movable);
      if (draft.layout.at[task] === home[task] && draft.attempt(task, random.pick(allowed[serviceOf[task]].targets)))
        return true;
    }
    return false;
  });
