import { expect, test } from "vitest";
import { makeAwkwardTree, treeDifferences } from "../../support/trees.js";
import { connect, makeFolders } from "./session.js";

test.each([0, 2])("an awkward tree arrives unchanged after %i live passes", async (passes) => {
  const folders = makeFolders();
  makeAwkwardTree(folders.source);
  const { sender, finish } = await connect(folders);
  for (let i = 0; i < passes; i++) await sender.pass();
  await finish();
  expect(treeDifferences(folders.source, folders.target)).toEqual([]);
});
