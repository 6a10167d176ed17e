import { expect, onTestFinished, test } from "vitest";
import { waitFor } from "../support/lab.js";
import { startOutageLab } from "../support/lab-capacity.js";
import { IS_SHORT } from "../support/short.js";

test.skipIf(IS_SHORT)("a zone with a manager is lost as forecast, and the next manager takes the quorum", async () => {
  const stage = await startOutageLab({ nodes: 4, managers: 3 });
  onTestFinished(stage.stop);
  const { lab } = stage;
  for (const n of lab.numbers)
    await lab.docker(1, "node", "update", `--label-add=zone=${n < 3 ? "a" : "b"}`, `node${n}`);
  await stage.create("web", { replicas: 4, cpu: 0.3, spread: "node.labels.zone" });
  await stage.create("cache", { replicas: 4, memory: 0.6 });
  await stage.settled();

  const { losses } = await stage.capacity();
  expect(losses.filter(({ keepsQuorum }) => !keepsQuorum).map(({ place }) => place)).toEqual(["zone=a"]);
  expect(losses.find(({ place }) => place === "zone=b").services).toMatchObject([
    { service: "cache", missing: { least: 2, most: 2 } },
    { service: "web", missing: { least: 0, most: 0 } },
  ]);
  expect(await stage.switchOff(3, 4)).toEqual({ cache: { running: 2, pending: 2 }, web: { running: 4, pending: 0 } });

  const isLast = async () => !(await stage.capacity("--without", "node2")).losses[0].keepsQuorum;
  await waitFor("the lost manager to count as unreachable", isLast, { timeoutMs: 15_000 });
  await lab.kill(2);
  await expect(stage.create("late", { replicas: 1 })).rejects.toThrow(/leader|deadline/i);
});
