import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packageFile } from "../../src/base/files.js";

const read = (path) => readFileSync(packageFile(path), "utf8");
const headings = [...read("docs/guides/troubleshooting.md").matchAll(/^### (.*)/gm)].map(([, title]) => title);

test("each entry of the troubleshooting page is headed by a fragment of a message", () => {
  expect(headings.length).toBeGreaterThan(0);
  expect(headings.filter((title) => !/^`[^`]+`$/.test(title))).toEqual([]);
});

test("every message on the troubleshooting page is in the source", () => {
  const sources = readdirSync(packageFile("src"), { recursive: true, encoding: "utf8" })
    .filter((name) => /\.tsx?$/.test(name))
    // A comment that quotes a message can outlive it too.
    .map((name) => read(`src/${name}`).replace(/^\s*(\/\/|\/?\*).*/gm, ""));
  const fragments = headings.map((title) => title.slice(1, -1));
  expect(fragments.filter((fragment) => !sources.some((source) => source.includes(fragment)))).toEqual([]);
});
