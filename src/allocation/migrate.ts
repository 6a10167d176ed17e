import type { Migration } from "../learning/model-file.js";
import { WIDTH } from "./bi-gnn.js";

/** Revision 1's inputs that are still read, in today's order. Those that follow them now are new. */
const KEPT = { vertex: [0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 18], application: [0, 1, 2, 3, 4, 5, 8, 12] };
const SUMMARY = Array.from({ length: WIDTH }, (_, row) => row);
const CPU = [0];

/**
 * Revision 1 scored each service's claim to spare CPU, memory and disk. Its score for CPU becomes the priority, and
 * inputs that it never saw get no weight.
 */
export const fromFirstRevision: Migration = {
  "vertex.weights": { was: [22, WIDTH], rows: KEPT.vertex },
  "application.weights": { was: [20, WIDTH], rows: KEPT.application },
  "budget.0.weights": { was: [WIDTH + 20, WIDTH], rows: [...SUMMARY, ...KEPT.application.map((row) => WIDTH + row)] },
  "budget.2.weights": { was: [WIDTH, 3], cols: CPU },
  "budget.2.bias": { was: [1, 3], cols: CPU },
  "service.2.weights": { was: [WIDTH, 3], cols: CPU },
  "service.2.bias": { was: [1, 3], cols: CPU },
};
