import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../support/cli.js";

const ROOT = join(import.meta.dirname, "../../..");

/** Opens a database in a copy of the package whose better-sqlite3 has `binding` for its native part, or none. */
function openWith(binding) {
  const { folder } = scratch();
  const sqlite = "node_modules/better-sqlite3";
  for (const path of ["package.json", "dist/base", "dist/store", `${sqlite}/package.json`, `${sqlite}/lib`])
    cpSync(join(ROOT, path), join(folder, path), { recursive: true });
  for (const name of readdirSync(join(ROOT, "node_modules")).filter((each) => each !== "better-sqlite3"))
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  if (binding) {
    mkdirSync(join(folder, sqlite, "build"));
    writeFileSync(join(folder, sqlite, "build/better_sqlite3.node"), binding);
  }
  const program = `import("./dist/store/database.js").then((store) => store.openInMemory()).catch((error) => console.log(String(error)))`;
  return spawnSync(process.execPath, ["-e", program], { cwd: folder, encoding: "utf8" }).stdout;
}

test.each([
  ["missing", undefined, "was not built"],
  ["foreign", "a library for some other machine", "was built for another Node or machine"],
])("a %s binding gives one line with the cure", (_, binding, cause) => {
  expect(openWith(binding)).toMatch(
    new RegExp(`^UserError: SQLite's binding ${cause}.* npm rebuild better-sqlite3.*\n$`),
  );
});
