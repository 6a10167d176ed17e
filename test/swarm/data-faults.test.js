import { afterAll, beforeAll, expect, test } from "vitest";
import { playScene } from "../../bench/lab-data-faults/play.js";
import { Stage } from "../../bench/lab-data-faults/stage.js";

// The short form of bench/lab-data-faults.js.
let stage;
beforeAll(async () => {
  stage = await Stage.start();
  await stage.deploy("shop", 6);
});
afterAll(() => stage?.lab.down());

test.each([
  { fault: "kill swarmopt", step: "verify", hasMoved: false },
  { fault: "cut the link", step: "commit", hasMoved: true },
  { fault: "redeploy the stack", step: "stop", hasMoved: false },
])("$fault after $step loses nothing and leaves nothing", async ({ hasMoved, ...scene }) => {
  expect(await playScene(stage, scene)).toMatchObject({ isReached: true, hasMoved, left: [] });
  expect(stage.judge().findings).toEqual([]);
});
