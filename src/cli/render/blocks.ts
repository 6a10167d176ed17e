import type { Block } from "../../base/blocks.js";
import { table, wrap } from "./table.js";

/** A command is never wrapped, so that it can be pasted. */
export function renderBlocks(blocks: readonly Block[]): string[] {
  return blocks.flatMap((block) => {
    if ("text" in block) return wrap(block.text);
    return "command" in block ? `${block.lead}: ${block.command}` : table(block.columns, block.rows, block.prose);
  });
}
