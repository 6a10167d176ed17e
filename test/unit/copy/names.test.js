import { closeSync, openSync } from "node:fs";
import { expect, test } from "vitest";
import { sortedNames } from "../../../src/job/copy/names.js";
import { Spool } from "../../../src/job/copy/spool.js";
import { shell } from "../../support/trees.js";
import { makeFolders } from "./session.js";

test("a folder too large to sort in memory comes out whole and in order", async () => {
  // Files are made fastest on tmpfs.
  const { source } = makeFolders("/dev/shm");
  shell(source, String.raw`seq 9000 | xargs touch; touch $'5\xff'`);
  const [folder, spool] = [openSync(source, "r"), new Spool()];
  const names = [...(await sortedNames(folder, spool, 2000))];
  expect(spool.size).toBeGreaterThan(0);
  closeSync(folder);
  spool.close();
  expect(names).toEqual(shell(source, "find . -type f -printf '%f\\n' | sort").trimEnd().split("\n"));
});
