import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";

/** The default of `nodeImage`. A lab has no registry, so it gets a stand-in of this machine's programs. */
export const NODE_IMAGE = "node:22-slim";

const TOOLS =
  "sh tar gzip find grep sed cat chmod chown cp dd du head ln ls mkdir mkfifo mknod mv rm sleep stat sync touch nsenter chroot";

export const programOnPath = (name) =>
  realpathSync(
    execFileSync(
      "sh",
      ["-c", 'for d in $(echo $PATH | tr : " "); do [ -x $d/$0 ] && echo $d/$0 && break; done', name],
      { encoding: "utf8" },
    ).trim(),
  );

/** This is how ldd asks the loader. modern-vm has no ldd. */
function librariesOf(program) {
  const env = { ...process.env, LD_TRACE_LOADED_OBJECTS: "1" };
  return execFileSync(program, { env, encoding: "utf8" }).match(/\/\S+/g) ?? [];
}

/** Writes a tar of `programs` (by their paths in it), their libraries, and `files` as [from, to]. */
function writeFileSystem(tar, programs, files = []) {
  const root = `${tar}.root`;
  const libraries = new Set(Object.values(programs).flatMap(librariesOf));
  const all = [
    ...Object.entries(programs).map(([to, from]) => [from, to]),
    ...[...libraries].map((path) => [path, path]),
  ];
  mkdirSync(join(root, "tmp"), { recursive: true });
  for (const [from, to] of [...all, ...files]) cpSync(realpathSync(from), join(root, to), { recursive: true });
  execFileSync("chmod", ["1777", join(root, "tmp")]);
  execFileSync("tar", ["-cf", tar, "-C", root, ...readdirSync(root)]);
  rmSync(root, { recursive: true });
}

/** Gives every node an image of those programs and files. */
export async function importPrograms(lab, image, { programs, files = [], nodes = lab.numbers }) {
  const root = join(lab.directory, "images", image.replace(/\W/g, "-"));
  if (!existsSync(`${root}.tar`)) {
    writeFileSystem(`${root}.fs`, programs, files);
    // Each import makes an image with an id of its own, so one node's is given to the others.
    await lab.docker(nodes[0], "import", `${root}.fs`, image);
    await lab.docker(nodes[0], "save", "--output", `${root}.tar`, image);
    rmSync(`${root}.fs`);
    nodes = nodes.slice(1);
  }
  await Promise.all(nodes.map((n) => lab.docker(n, "load", "--input", `${root}.tar`)));
}

/** Node, a shell, GNU's tools and nsenter, which is all that jobs and agents may rely on. */
function nodePrograms() {
  const tools = Object.fromEntries(TOOLS.split(" ").map((name) => [`bin/${name}`, programOnPath(name)]));
  return { ...tools, "bin/node": process.execPath };
}

export const importNodeImage = (lab, nodes = lab.numbers) =>
  importPrograms(lab, NODE_IMAGE, { programs: nodePrograms(), nodes });

/** The same image as a tar for `docker import`. */
export const nodeImageFiles = (tar) => writeFileSystem(tar, nodePrograms());
