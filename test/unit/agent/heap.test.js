import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

const HEAP = new URL("../../../dist/base/heap.js", import.meta.url);

// In a process of its own, since V8's flags cannot be taken back.
const PROGRAM = `
  import { getHeapSpaceStatistics } from "node:v8";
  import { keepNurserySmall } from "${HEAP.href}";
  const nursery = () => getHeapSpaceStatistics().find((space) => space.space_name === "new_space").space_size;
  const fill = () => Array.from({ length: 500_000 }, (_, index) => ({ index })).length;
  fill();
  const before = nursery();
  await keepNurserySmall();
  fill();
  console.log(nursery() / before);`;

test("a nursery that has grown shrinks, and stays small", () => {
  const share = execFileSync(process.execPath, ["--input-type=module", "--eval", PROGRAM], { timeout: 20_000 });
  expect(Number.parseFloat(String(share))).toBeLessThan(0.5);
});
