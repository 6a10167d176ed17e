import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";

const PROJECT = join(import.meta.dirname, "../..");

/** Copies the build into `folder`, breaks the copy in the named way, and gives the path of its command. */
export function brokenBuild(name, folder) {
  mkdirSync(folder, { recursive: true });
  cpSync(join(PROJECT, "dist"), join(folder, "dist"), { recursive: true });
  const { files } = JSON.parse(readFileSync(join(PROJECT, "package.json"), "utf8"));
  for (const entry of ["package.json", "node_modules", ...files.filter((each) => each !== "dist")])
    symlinkSync(join(PROJECT, entry), join(folder, entry));

  const client = join(folder, "dist/docker/swarm.js");
  const breaks = JSON.stringify(import.meta.resolve("./breaks.js"));
  appendFileSync(
    client,
    `\nimport { applyBreak } from ${breaks};\napplyBreak(${JSON.stringify(name)}, DockerSwarm);\n`,
  );
  // A patch that no longer applies must stop the benchmark here, and not pass for a crash of the mover's.
  execFileSync(process.execPath, [client], { stdio: "pipe" });
  return join(folder, "dist/cli.js");
}
