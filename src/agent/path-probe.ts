import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { readKernelFile } from "./kernel-files.js";
import { describePath, parseMounts } from "./storage.js";

/** The program that `PathChecker` runs. It answers each path that it is sent with `{ fact }`. */

const view = {
  hostRoot: process.argv[2] ?? "/",
  bootId: readKernelFile("/proc/sys/kernel/random/boot_id")?.trim() ?? randomUUID(),
  mounts: parseMounts(readFileSync("/proc/self/mountinfo", "utf8")),
};

process.on("message", (path: string) => process.send?.({ fact: describePath(path, view) }));
process.send?.({});
