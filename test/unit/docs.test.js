import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../src/base/files.js";
import { COMMANDS } from "../../src/cli/catalog.js";
import { NODE_LABELS, SERVICE_LABELS } from "../../src/cluster/labels.js";

const read = (path) => readFileSync(packageFile(path), "utf8");
const pages = readdirSync(packageFile("docs"), { recursive: true, encoding: "utf8" }).flatMap((name) =>
  name.endsWith(".md") ? `docs/${name}` : [],
);

test("every command is in the manual", () => {
  const manual = read("docs/reference/commands.md");
  const names = COMMANDS.map(({ usage }) => usage.split(" ")[0]);
  expect(names.filter((name) => !new RegExp(`^\\| \`${name}[ \`]`, "m").test(manual))).toEqual([]);
});

test("every label is in the manual", () => {
  const manual = read("docs/reference/configuration.md");
  expect([...SERVICE_LABELS, ...NODE_LABELS].filter((name) => !manual.includes(`\`swarmopt.${name}=`))).toEqual([]);
});

test("the README names every page", () => {
  expect(pages.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test.each(["README.md", ...pages])("every link in %s leads somewhere", (page) => {
  const anchorsOf = (text) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, file, anchor]) => {
    const target = file === "" ? page : join(dirname(page), file);
    return !existsSync(packageFile(target)) || (anchor !== undefined && !anchorsOf(read(target)).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
