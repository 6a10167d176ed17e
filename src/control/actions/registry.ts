import type { AnyActionKind } from "./action.js";
import { activate } from "./activate/action.js";
import { dataRelease } from "./data-release/action.js";
import { drain } from "./drain/action.js";
import { keep } from "./keep/action.js";
import { move } from "./move/action.js";
import { moveWithData } from "./move-with-data/action.js";
import { prune } from "./prune/action.js";
import { release } from "./release/action.js";
import { rollback } from "./rollback/action.js";

/** Every kind of action. Recovery tidies in this order, and the contract test crashes each entry after each step. */
export const ACTION_KINDS: readonly AnyActionKind[] = [
  move,
  drain,
  activate,
  release,
  rollback,
  moveWithData,
  keep,
  dataRelease,
  prune,
];
