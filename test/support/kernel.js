/**
 * Makes a service's only task look as it does on a kernel built without CONFIG_NF_CONNTRACK_PROCFS: on its node,
 * /proc/PID/net keeps the interfaces' counters and loses the connection table. Gives the task's process id there.
 */
export async function hideConnectionTable(lab, service) {
  const [task] = await lab.runningTasks(service);
  const n = lab.nodeNumber(task.NodeID);
  const { State } = await lab.api(n, "GET", `/containers/${task.Status.ContainerStatus.ContainerID}/json`);
  const hide = "mount -t tmpfs none /proc/$0/net && ln -s ../task/$0/net/dev /proc/$0/net/dev";
  await lab.script("exec", n, "sh", "-c", `${hide} && test ! -e /proc/$0/net/nf_conntrack`, State.Pid);
  return State.Pid;
}
