import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const MAX_GARBAGE_BYTES = 32 << 20;
let collect: (() => void) | undefined;
let least = Infinity;

function usedBytes(): number {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  return heap + buffers;
}

/** Left to itself, V8 lets over 100 MB of dead objects and buffers pile up, on a node that has services to run. */
export function limitGarbage(): void {
  const used = usedBytes();
  least = Math.min(least, used);
  if (used < least + MAX_GARBAGE_BYTES) return;
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc") as () => void;
  }
  collect();
  least = usedBytes();
}
