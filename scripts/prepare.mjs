// Builds dist/ when npm packs this folder, links it, or installs it from a git URL.
import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import { installIfNeeded } from "./dependencies.mjs";

// npm only packs its own clone of a git URL, so SQLite need not be compiled there.
installIfNeeded({ ignoreScripts: basename(process.cwd()).startsWith("git-clone") });
// Nothing goes to stdout, where `npm pack` prints the tarball's name.
process.exit(spawnSync(process.execPath, ["scripts/build.mjs"], { stdio: ["ignore", 2, 2] }).status ?? 1);
