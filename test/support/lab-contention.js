import { readGroupFile, isUnified, kernelLimits, taskContainer } from "./lab-limits.js";

/** Busybox scripts that contend, and what the fast loop has set on them, read from the kernel. */

/** It computes for about a tenth of the time. */
export const VICTIM = "while usleep 20000; do i=0; while [ $i -lt 1500 ]; do i=$((i+1)); done; done";
/** Two threads for each CPU. */
export const HOG = "for n in $(seq $((2 * $(nproc)))); do while :; do :; done & done; wait";

/** One task's container on node `n`. A hog is paused between its scenes. */
export async function containerOf(lab, n, service) {
  const id = await taskContainer(lab, n, service);
  const read = (controller, name) => readGroupFile(lab, n, id, controller, name);
  const isV2 = isUnified(lab);
  // Under cgroup v1 a container that Docker has paused cannot be killed, and its lab could not be taken down.
  const signal = (name) => {
    for (const pid of read("cpuacct", "cgroup.procs").match(/\d+/g)) {
      try {
        process.kill(Number(pid), name);
      } catch (error) {
        if (error.code !== "ESRCH") throw error;
      }
    }
  };
  return {
    id,
    pause: async () => signal("SIGSTOP"),
    unpause: async () => signal("SIGCONT"),
    limits: () => kernelLimits(lab, n, id),
    /** In the idle class a group shows the least weight, which is also what kernels without that class get. */
    isHeld: () => kernelLimits(lab, n, id).weight <= 1,
    cpuSeconds: () =>
      isV2 ? /usage_usec (\d+)/.exec(read("cpu", "cpu.stat"))[1] / 1e6 : read("cpuacct", "cpuacct.usage") / 1e9,
  };
}
