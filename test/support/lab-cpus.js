import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Cgroup v1 lets a group lose a CPU only once those below it have. */
function confine(group, cpu) {
  for (const entry of readdirSync(group, { withFileTypes: true }))
    if (entry.isDirectory()) confine(join(group, entry.name), cpu);
  writeFileSync(join(group, "cpuset.cpus"), String(cpu));
}

/** Gives node `n` of a lab one CPU, which its tasks must then share. Call it before any task starts. */
export const pinNode = (lab, n, cpu) => confine(lab.cgroup(n, "cpuset"), cpu);
