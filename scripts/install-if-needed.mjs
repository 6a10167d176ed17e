// Lets `npm start` and `npm test` work on a fresh clone.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const { dependencies, devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const missing = Object.keys({ ...dependencies, ...devDependencies }).some(
  (name) => !existsSync(`node_modules/${name}`),
);

if (missing) {
  console.error("Installing dependencies. SQLite may have to compile, which takes about two minutes.");
  const { status } = spawnSync("npm", ["ci", "--include=dev", "--no-audit", "--no-fund"], {
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  process.exit(status ?? 1);
}
