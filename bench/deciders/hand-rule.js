// The rule that chose unattended moves in release 0.1.0, with that release's measure of heat: the best single move off
// the hottest node, and where none fits, a large replica for which up to three smaller ones make way.
import { sum } from "../../dist/base/collections.js";
import { Random } from "../../dist/base/random.js";
import { Draft } from "../../dist/planners/model/draft.js";
import { Problem } from "../../dist/planners/model/problem.js";
import { profilesOf } from "../../dist/planners/model/profiles.js";
import { sequence } from "../../dist/planners/model/sequence.js";
import { objectionTo } from "../../dist/policy/decision.js";
import { movesLeftThisHour, withPolicyBlockers, withReturnsBarred } from "../../dist/policy/policy.js";
import { carryOut, historyAt, situationAt } from "../../dist/simulation/replay/unattended.js";

const [HEADROOM, EXCESS_WEIGHT, PRESENT_WEIGHT] = [0.08, 0.5, 8];
const [TARGETS, CLEARINGS, LONGEST_CLEARING] = [24, 12, 4];

function heatAt(excess) {
  const rise = 1 + excess / HEADROOM;
  if (rise <= 1) return (rise * rise * rise) / 2;
  return 1 - Math.max(0, 2 - rise) ** 3 / 2 + EXCESS_WEIGHT * excess;
}

/** Tasks are numbered as in the snapshot. A replay has no load outside them. */
class Heat {
  constructor({ nodes, tasks }, { moments, loads }, threshold) {
    const weights = Array.from({ length: moments }, (_, age) => (age === 0 ? PRESENT_WEIGHT : (2 / (age + 1)) ** 0.5));
    const total = sum(weights);
    Object.assign(this, { nodes, moments, threshold, weights: Float64Array.from(weights, (each) => each / total) });
    this.profiles = tasks.map((_, task) => loads.subarray(2 * moments * task, 2 * moments * (task + 1)));
    this.nothing = new Float32Array(2 * moments);
    this.loads = nodes.map(() => new Float64Array(2 * moments));
    const places = new Map(nodes.map(({ id }, node) => [id, node]));
    tasks.forEach(({ node }, task) => this.book(task, places.get(node), 1));
    this.heats = nodes.map((_, node) => this.with(node));
  }

  latest(node) {
    return Math.max(
      this.loads[node][0] / this.nodes[node].cpu,
      this.loads[node][this.moments] / this.nodes[node].memory,
    );
  }

  with(node, arriving, leaving) {
    const { moments, weights, threshold } = this;
    const [load, more, less] = [this.loads[node], ...[arriving, leaving].map((t) => this.profiles[t] ?? this.nothing)];
    let heat = 0;
    [this.nodes[node].cpu, this.nodes[node].memory].forEach((size, kind) => {
      for (let age = 0, cell = kind * moments; age < moments; age++, cell++) {
        const excess = (load[cell] + more[cell] - less[cell]) / size - threshold;
        if (excess > -HEADROOM) heat += weights[age] * heatAt(excess);
      }
    });
    return heat;
  }

  move(task, from, to) {
    this.book(task, from, -1);
    this.book(task, to, 1);
    for (const node of [from, to]) this.heats[node] = this.with(node);
  }

  book(task, node, sign) {
    const [load, profile] = [this.loads[node], this.profiles[task]];
    for (let cell = 0; cell < load.length; cell++) load[cell] += sign * profile[cell];
  }
}

const byProfit = (a, b) => b.profit - a.profit;

class Relief {
  constructor(snapshot, heat, price, maxMoves) {
    const problem = new Problem(snapshot);
    const draft = new Draft(problem, { goal: { balance: 1 }, maxMoves, minGain: 0 });
    // In a replay a task's id is its number in the snapshot.
    Object.assign(this, { problem, draft, heat, price, rows: problem.tasks.map(({ id }) => Number(id)) });
  }

  plan() {
    const { draft } = this;
    while (draft.moves < draft.budget && this.takeBestStep());
    return sequence(draft, draft.save());
  }

  takeBestStep() {
    const { heat, problem, price } = this;
    const { heats } = heat;
    const coolestFirst = [...problem.openNodes].sort((a, b) => heats[a] - heats[b] || heat.latest(a) - heat.latest(b));
    const targets = coolestFirst.slice(0, TARGETS);
    const takeBest = (steps) => steps.sort(byProfit).some(({ shifts }) => this.take(shifts));
    return coolestFirst
      .filter((node) => heats[node] > price)
      .reverse()
      .some(
        (source) =>
          takeBest(this.singleMoves(source, targets, price)) ||
          (heat.latest(source) > heat.threshold && takeBest(this.clearings(source, targets))),
      );
  }

  /** The moves off a node whose task cools it by more than `least`, to the targets that `rule` allows. */
  stepsFrom(source, targets, least, rule) {
    const { heat, draft, problem, rows } = this;
    return problem.natives[source].flatMap((task) => {
      const cooling =
        draft.layout.at[task] === source ? heat.heats[source] - heat.with(source, undefined, rows[task]) : 0;
      if (cooling <= least) return [];
      const profitAt = (to) => cooling - (heat.with(to, rows[task]) - heat.heats[to]) - this.price;
      return targets
        .filter((to) => draft.layout[rule](task, to))
        .map((to) => ({ shifts: [{ task, to }], profit: profitAt(to) }));
    });
  }

  singleMoves(source, targets, least) {
    return this.stepsFrom(source, targets, least, "fits").filter(({ profit }) => profit + this.price > least);
  }

  clearings(source, targets) {
    return this.stepsFrom(source, targets, 2 * this.price, "admits")
      .sort(byProfit)
      .slice(0, CLEARINGS)
      .flatMap((opening) => this.cleared(opening, [...new Set([source, ...targets])]) ?? []);
  }

  cleared(opening, targets) {
    const { draft, heat, problem, rows } = this;
    const step = { shifts: [], profit: 0 };
    let found = false;
    for (let next = opening; next;) {
      const [{ task, to }] = next.shifts;
      draft.move(task, to);
      heat.move(rows[task], problem.home[task], to);
      step.shifts.push({ task, to });
      step.profit += next.profit;
      found = step.profit > 0 && draft.isLegal();
      const isOver = found || step.shifts.length === LONGEST_CLEARING;
      next = isOver ? undefined : this.singleMoves(opening.shifts[0].to, targets, 0).sort(byProfit)[0];
    }
    draft.undo();
    for (const { task, to } of step.shifts) heat.move(rows[task], to, problem.home[task]);
    return found ? step : undefined;
  }

  take(shifts) {
    const { draft, heat, problem, rows } = this;
    for (const { task, to } of shifts) {
      if (!draft.layout.admits(task, to)) {
        draft.undo();
        return false;
      }
      draft.move(task, to);
    }
    if (!draft.settle()) return false;
    for (const { task, to } of shifts) heat.move(rows[task], problem.home[task], to);
    return true;
  }
}

/** A contender that obeys the daemon's cool-downs, caps and rules. */
export function handRule(scenario, settings) {
  const { policy } = settings;
  const random = new Random(settings.plan.seed);
  return (moment) => {
    const situation = situationAt(scenario, settings, moment);
    if (objectionTo(situation, settings, {})) return [];
    const { past, now } = situation;
    const snapshot = withReturnsBarred(withPolicyBlockers(situation.snapshot, past, policy, now), past, policy, now);
    const heat = new Heat(snapshot, profilesOf(snapshot, historyAt(scenario, settings, moment.step)), policy.hot);
    if (heat.heats.every((each) => each <= policy.minRelief)) return [];
    const maxMoves = Math.min(settings.plan.maxMoves, movesLeftThisHour(past, policy, now, snapshot.nodes.length));
    const moves = new Relief(snapshot, heat, policy.minRelief, maxMoves)
      .plan()
      .map((move) => ({ ...move, service: snapshot.tasks[Number(move.task)].service }));
    return carryOut({ moves, planner: "hand rule", methods: [] }, snapshot, random);
  };
}
