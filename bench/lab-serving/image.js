// The lab has no registry, so the image is made of this machine's Node and busybox.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { nodeLibraries } from "../../test/support/node-libraries.js";

export const SERVING_IMAGE = "lab/serving";

const PROJECT = join(import.meta.dirname, "../..");
const CODE = [
  "package.json",
  "dist/base/random.js",
  "bench/lab-serving/spin.js",
  "bench/lab-serving/server.js",
  "bench/lab-serving/client.js",
];

export const programOnPath = (name) =>
  realpathSync(execFileSync("sh", ["-c", 'command -v "$0"', name], { encoding: "utf8" }).trim());

export async function importImage(lab) {
  const root = join(lab.directory, "serving");
  const files = [
    ...nodeLibraries(),
    [process.execPath, "bin/node"],
    [programOnPath("busybox"), "bin/busybox"],
    ...CODE.map((path) => [join(PROJECT, path), join("app", path)]),
  ];
  mkdirSync(root);
  for (const [from, to] of files) cpSync(from, join(root, to));
  for (const applet of ["sh", "wget"]) symlinkSync("busybox", join(root, "bin", applet));
  execFileSync("tar", ["-cf", `${root}.tar`, "-C", root, "."]);
  // Each import makes an image with an id of its own, and swarmopt moves nothing between nodes whose images differ.
  await lab.docker(1, "import", `${root}.tar`, SERVING_IMAGE);
  await lab.docker(1, "save", "--output", `${root}.tar`, SERVING_IMAGE);
  await Promise.all(lab.numbers.slice(1).map((n) => lab.docker(n, "load", "--input", `${root}.tar`)));
}
