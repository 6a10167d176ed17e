// Reads real payloads of Docker and the kernel, and compares each with values worked out from the file itself.
import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { cgroupChecks } from "./payloads/cgroups.js";
import { statsChecks } from "./payloads/stats.js";
import { swarmChecks } from "./payloads/swarm.js";

/** Each check is `[files, what, read, expected]`, and `files` are separated by spaces. */
export async function run({ data, short, log }) {
  if (short && data === undefined) return [];
  const folder = join(data, "data/docker");
  const checks = [...statsChecks(folder), ...cgroupChecks(folder), ...(await swarmChecks(folder))];
  const rows = checks.map(([files, what, read, expected]) => {
    const right = isDeepStrictEqual(read, expected);
    if (!right) {
      log(`${files}, ${what}: read`, read, "but expected", expected);
      process.exitCode = 1;
    }
    return [files, what, right ? "right" : "WRONG"];
  });
  const covered = new Set(checks.flatMap(([files]) => files.split(" ")));
  const all = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
  const unused = all.filter((file) => !covered.has(file));
  const notes = [`${all.length - unused.length} of ${all.length} files. swarmopt has no use for ${unused.join(", ")}.`];
  return [{ title: "Real payloads", columns: ["files", "read as", "result"], rows, notes }];
}
