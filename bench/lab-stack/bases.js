import { cpSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { offerBinding, ROOT, sh } from "../lab-package/install.js";

/** Stand-ins for the Dockerfile's two node images, made of this machine's files, since the lab has no registry. */

const which = async (name) => realpathSync(await sh("sh", ["-c", 'command -v "$0"', name]));

async function addProgram(root, path, name) {
  cpSync(path, join(root, "usr/local/bin", name));
  for (const [library] of (await sh("ldd", [path])).matchAll(/\/\S+/g))
    cpSync(library, join(root, library), { dereference: true });
}

async function addRuntime(root) {
  for (const folder of ["bin", "tmp", "root", "usr/bin"]) mkdirSync(join(root, folder), { recursive: true });
  cpSync(await which("busybox"), join(root, "bin/busybox"));
  for (const applet of (await sh("busybox", ["--list"])).split("\n"))
    if (applet !== "busybox") symlinkSync("busybox", join(root, "bin", applet));
  symlinkSync("/bin/busybox", join(root, "usr/bin/env"));
  await addProgram(root, process.execPath, "node");
  for (const name of ["nsenter", "conntrack"]) await addProgram(root, await which(name), name);
  // Native packages in the build may link these, which this Node need not.
  const libc = /(\/\S+)\/libc\.so/.exec(await sh("ldd", [process.execPath]))[1];
  for (const name of ["librt.so.1", "libdl.so.2", "libpthread.so.0"])
    cpSync(join(libc, name), join(root, libc, name), { dereference: true });
}

/** npm, with all that the lock file names in its cache. */
async function addNpm(root, scratch) {
  cpSync(join(await which("npm"), "../.."), join(root, "usr/local/lib/npm"), { recursive: true });
  symlinkSync("../lib/npm/bin/npm-cli.js", join(root, "usr/local/bin/npm"));
  for (const file of ["package.json", "package-lock.json"]) cpSync(join(ROOT, file), join(scratch, file));
  await sh("npm", ["ci", "--ignore-scripts", "--cache", join(root, "npm-cache")], { cwd: scratch });
  await offerBinding(join(root, "prebuilds"));
  const registry = await sh("npm", ["config", "get", "registry"]);
  writeFileSync(join(root, "npmrc"), `offline=true\ncache=/npm-cache\nregistry=${registry}\n`);
}

/** Writes base.tar and builder.tar in `folder`. */
export async function makeBases(folder) {
  const root = join(folder, "root");
  await addRuntime(root);
  await sh("tar", ["-cf", join(folder, "base.tar"), "-C", root, "."]);
  await addNpm(root, join(folder, "scratch"));
  await sh("tar", ["-cf", join(folder, "builder.tar"), "-C", root, "."]);
}

/** Builds the shipped Dockerfile on node 1 as `swarmopt`, and saves that as image.tar in `folder`. */
export async function buildImage(lab, folder) {
  const path = "--change=ENV PATH=/usr/local/bin:/usr/bin:/bin";
  const npm = "--change=ENV npm_config_userconfig=/npmrc npm_config_better_sqlite3_local_prebuilds=/prebuilds";
  await lab.docker(1, "import", path, join(folder, "base.tar"), "lab/base");
  await lab.docker(1, "import", path, npm, join(folder, "builder.tar"), "lab/builder");
  const bases = ["--build-arg=BASE=lab/base", "--build-arg=BUILDER=lab/builder"];
  await lab.docker(1, "build", "--network=none", ...bases, "--tag=swarmopt", ROOT);
  await lab.docker(1, "save", "--output", join(folder, "image.tar"), "swarmopt");
}
