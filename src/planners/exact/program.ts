import type { Highs } from "highs";

/** A variable's number and its coefficient. */
export type Terms = [variable: number, coefficient: number][];

/** `values` are absent where no solution was found. `bound` holds even if time ran out. */
export type Answer = { isInfeasible: boolean; values?: Float64Array; bound: number };

/** The solver takes a tenth of a second to load, so only a plan that needs it pays for that. */
export async function loadSolver(): Promise<Highs> {
  const { default: load } = await import("highs");
  return (load as unknown as () => Promise<Highs>)();
}

/** What `primal_solution_status` is when there is a solution. */
const FEASIBLE = 2;

/** A mixed-integer program to minimise, whose variables all start at 0. */
export class Program {
  private readonly variables: { most: number; cost: number; isWhole: boolean }[] = [];
  private readonly rows: { terms: Terms; least: number; most: number }[] = [];

  variable(most: number, cost: number, isWhole: boolean): number {
    return this.variables.push({ most, cost, isWhole }) - 1;
  }

  require(least: number, terms: Terms, most: number): void {
    this.rows.push({ terms: terms.filter(([, coefficient]) => coefficient !== 0), least, most });
  }

  /** It stops at `deadline`, by `performance.now()`, or once within the relative `gap` of the best. */
  solve(solver: Highs, deadline: number, gap = 0): Answer {
    const { variables, rows } = this;
    const starts = [0];
    for (const { terms } of rows) starts.push(starts.at(-1)! + terms.length);
    const cells = rows.flatMap(({ terms }) => terms);
    const size = { numCols: variables.length, numRows: rows.length };
    const data = {
      ...size,
      colCost: variables.map(({ cost }) => cost),
      colLower: variables.map(() => 0),
      colUpper: variables.map(({ most }) => most),
      rowLower: rows.map(({ least }) => least),
      rowUpper: rows.map(({ most }) => most),
      integrality: Int32Array.from(variables, ({ isWhole }) => Number(isWhole)),
      matrix: {
        ...size,
        format: "csr" as const,
        starts,
        indices: cells.map(([variable]) => variable),
        values: cells.map(([, coefficient]) => coefficient),
      },
    };
    return solver.withModel(data, (model) => {
      const seconds = Math.max(0.01, (deadline - performance.now()) / 1000);
      model.options.set({ output_flag: false, time_limit: seconds, mip_rel_gap: gap });
      const { modelStatus } = model.run();
      const isFound = model.info.get("primal_solution_status") === FEASIBLE;
      return {
        isInfeasible: modelStatus === solver.constants.modelStatus.infeasible,
        values: isFound ? model.getSolution().colValue : undefined,
        bound: Number(model.info.get("mip_dual_bound")),
      };
    });
  }
}
