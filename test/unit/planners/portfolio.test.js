import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { UserError } from "../../../src/base/errors.js";
import { judge } from "../../../src/cluster/gate.js";
import { PLANNER_NAMES, planSection } from "../../../src/config/sections/plan.js";
import { ThreadPool, threadsFor } from "../../../src/planners/portfolio/thread-pool.js";
import { propose, proposeNow } from "../../../src/planners/propose.js";
import { PLANNERS } from "../../../src/planners/registry.js";
import { clusterOf, randomCluster } from "../../support/clusters.js";

const OPTIONS = {
  planner: "auto",
  goal: { balance: 1 },
  maxMoves: 10,
  minGain: 0,
  timeLimit: 600,
  seed: 1,
  polish: true,
  iterations: 3,
};
const snapshot = randomCluster(3, { nodeCount: 15, serviceCount: 60 });
const plan = (options) => proposeNow(snapshot, { ...OPTIONS, ...options });
const namesIn = ({ methods }) => methods.map(({ planner }) => planner);

afterEach(() => vi.restoreAllMocks());

describe("the portfolio", () => {
  test("gives one plan for a seed and an iteration count, on any number of threads", async () => {
    const options = { ...OPTIONS, goal: { balance: 2, traffic: 1, pack: 1 }, iterations: 8 };
    const expected = proposeNow(snapshot, options);
    expect(expected.moves.length).toBeGreaterThan(0);
    for (const threads of [1, 3]) expect(await propose(snapshot, options, { threads })).toEqual(expected);
  });

  test("reports every method raw and polished, the winner first", () => {
    const proposal = plan();
    expect(namesIn(proposal)).toEqual(expect.arrayContaining(PLANNER_NAMES));
    expect(proposal.methods[0]).toMatchObject({ planner: proposal.planner, moves: proposal.moves.length });
    for (const { raw, polished } of proposal.methods) {
      expect(polished).toBeLessThan(raw + 1e-5);
      expect(proposal.methods[0].polished).toBeLessThan(polished + 1e-5);
    }
  });

  test("looks for the user's own model, and says so when it is damaged", () => {
    const modelDir = mkdtempSync(join(tmpdir(), "models-"));
    onTestFinished(() => rmSync(modelDir, { recursive: true }));
    writeFileSync(join(modelDir, "rl.json"), "{");
    const warnings = [expect.stringContaining(modelDir)];
    expect(plan({ planner: "rl", modelDir })).toEqual({ ...plan({ planner: "rl" }), warnings });
  });

  test("runs only the methods named, as each would run alone, and takes the better", () => {
    const alone = ["genetic", "aco"].map((planner) => plan({ planner, polish: false }));
    const [better, worse] = alone.sort((a, b) => a.methods[0].raw - b.methods[0].raw);
    expect(better.methods[0].raw).toBeLessThan(worse.methods[0].raw);
    const both = plan({ planner: "genetic,aco", polish: false });
    expect(both).toEqual({ ...better, pheromones: both.pheromones, methods: [...better.methods, ...worse.methods] });
  });
});

describe("a method that fails", () => {
  const breaks = (name, error) =>
    vi.spyOn(PLANNERS, name).mockImplementation((draft) => {
      const [task] = draft.problem.movable;
      draft.move(task, draft.problem.home[task] === 0 ? 1 : 0);
      throw error;
    });

  test("is reported, and costs the others nothing", () => {
    const expected = plan({ planner: "genetic" });
    breaks("aco", new Error("out of ants"));
    const warnings = ["The planner aco failed: out of ants"];
    expect(plan({ planner: "aco,genetic" })).toEqual({ ...expected, warnings });
  });

  test("leaves local search to plan, if all do", () => {
    for (const name of PLANNER_NAMES) breaks(name, new Error("no"));
    const proposal = plan();
    expect(namesIn(proposal)).toEqual(["search"]);
    expect(proposal.moves.length).toBeGreaterThan(0);
  });

  test("is the user's to cure, if it was the only one asked for", () => {
    breaks("aco", new UserError("Train again."));
    expect(() => plan({ planner: "aco" })).toThrow(new UserError("Train again."));
  });

  test("cannot win with a plan that the gate refuses", () => {
    const services = { p: { constraints: ["node.id != b"] } };
    const small = clusterOf({ a: { p: [1], q: [0.1], r: [0.1] }, b: {}, c: { s: [0.9] } }, { services });
    vi.spyOn(PLANNERS, "aco").mockImplementation((draft) => {
      draft.move(0, 1);
      return draft.save();
    });
    const { planner, moves, warnings } = proposeNow(small, { ...OPTIONS, planner: "aco,genetic", polish: false });
    expect([planner, warnings.length, judge(small, moves, 10)]).toEqual(["genetic", 1, []]);
  });

  test("fails its job and no more, when its thread dies", async () => {
    const pool = new ThreadPool({ snapshot: {}, options: OPTIONS }, 1);
    const outcomes = await pool.perform([{ kind: "survey" }, { kind: "survey" }]);
    await pool.close();
    expect(outcomes).toEqual(Array(2).fill({ failure: expect.stringContaining("undefined"), curable: false }));
  });
});

test("threads are bounded by the cores, by the size of the swarm and by memory", () => {
  const sized = (nodes, services, tasks) => ({ nodes: Array(nodes), services: Array(services), tasks: Array(tasks) });
  expect([1, 2, 64].map((cores) => threadsFor(sized(100, 400, 2000), cores))).toEqual([1, 2, 4]);
  expect(threadsFor(sized(3, 5, 12), 64)).toBe(1);
  expect(threadsFor(sized(1000, 4000, 20_000), 64)).toBe(2);
});

test("the planner setting takes auto, a name or a list of names", () => {
  const read = (planner) => planSection.safeParse({ planner }).data?.planner;
  const good = [undefined, "ACO", " genetic, aco,", ["aco", "ceas", "aco"]];
  expect(good.map(read)).toEqual(["auto", "aco", "genetic,aco", "aco,ceas"]);
  for (const bad of ["", "ants", "auto,aco", 3, []]) expect(read(bad)).toBeUndefined();
});
