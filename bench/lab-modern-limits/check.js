// Runs inside test/lab/modern-vm, and hands back the rows of the benchmark's table.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { Machine } from "../../dist/agent/machine.js";
import { Fleet } from "../../test/support/fleet.js";
import { startLab, waitFor } from "../../test/support/lab.js";
import { handBack } from "../../test/support/modern-vm.js";
import { deploy } from "../../test/support/workloads.js";

const MIB = 1024 ** 2;
const rows = [];
const sh = (script, ...args) => execFileSync("bash", ["-ec", script, ...args], { encoding: "utf8" }).trim();
const number = (path, pattern = /(\d+)/) => Number(pattern.exec(readFileSync(path, "utf8"))[1]);

function row(what, wanted, found, holds = wanted === found) {
  rows.push([what, wanted, found, holds]);
  console.log(`${what}: ${found}`);
}

/** The disks are in memory, so that nothing else is counted. */
function checkStackedDisks() {
  sh(`modprobe -a loop dm-mod
    truncate -s 64M /run/disk
    dmsetup create --noudevsync lower --table "0 131072 linear $(losetup --find --show /run/disk) 0"
    dmsetup mknodes
    dmsetup create --noudevsync upper --table "0 131072 linear /dev/mapper/lower 0"
    dmsetup mknodes
    echo +io +memory +cpu >/sys/fs/cgroup/cgroup.subtree_control
    mkdir /sys/fs/cgroup/writer
    echo $$ >/sys/fs/cgroup/writer/cgroup.procs
    dd if=/dev/zero of=/dev/mapper/upper bs=1M count=20 oflag=direct status=none`);
  const layers = readFileSync("/sys/fs/cgroup/writer/io.stat", "utf8").split(`wbytes=${20 * MIB}`).length - 1;
  row("Devices at which the kernel counts a write through two mapped devices", 3, layers);
  row("MiB written, as the agent counts them", 20, new Machine("/").cgroups.read("writer").diskWrite / MIB);
}

checkStackedDisks();
const lab = await startLab({ nodes: 1 });
const fleet = new Fleet(lab);
await fleet.configure({});
const node = lab.cgroup(1);
const limits = async (verb, service) => {
  const { stdout, stderr } = await fleet.run(1, "limits", verb, service);
  return stdout + stderr;
};

async function start(service, label) {
  await deploy(lab, service, { flags: [`--label=swarmopt.${label}`] });
  return (await lab.runningTasks(service))[0].Status.ContainerStatus.ContainerID;
}

/** How much of a file that a task has just written is still cached after something else has filled the node. */
async function cachedAfterPressure(id) {
  await lab.docker(1, "exec", id, "sh", "-c", "rm -f /tmp/file; dd if=/dev/zero of=/tmp/file bs=1M count=40; sync");
  await lab.cap(1, 1, Math.ceil(number(`${node}/memory.stat`, /^anon (\d+)/m) / MIB) + 200);
  await lab.script("exec", 1, "sh", "-c", "truncate -s 1G /var/tmp/empty && cat /var/tmp/empty >/dev/null");
  await lab.cap(1, 1, 3000);
  return Math.round(number(`${node}/docker/${id}/memory.stat`, /^file (\d+)/m) / MIB);
}

async function checkSoftMemory() {
  const id = await start("cache", "memory-soft=64m");
  const stateIn = (output) => /failed|in force/.exec(output)?.[0];
  const before = await limits("apply", "cache");
  row("A soft limit under an unprotected parent", "failed", stateIn(before));
  const lost = await cachedAfterPressure(id);
  row("MiB of its 40 that outlast pressure", "under 10", lost, lost < 10);
  const cure = /`(echo [^`]+)`/.exec(before)?.[1].replace(/\s+/g, " ");
  row("The cure that it names", "echo 64M > /sys/fs/cgroup/docker/memory.low", cure);
  await lab.script("exec", 1, "sh", "-c", cure ?? "true");
  row("The soft limit after the cure", "in force", stateIn(await limits("apply", "cache")));
  const kept = await cachedAfterPressure(id);
  row("MiB of its 40 that outlast pressure then", "40", kept, kept >= 40);
  await lab.docker(1, "service", "rm", "cache");
  await waitFor("the task to end", async () => (await lab.api(1, "GET", "/containers/json?all=1")).length === 0);
}

/** This machine has no systemd. What systemd writes at a reload is what runc made of the container's shares. */
async function checkWeight(service) {
  const runc = sh("runc --version").split("\n")[0];
  const id = await start(service, "cpu-weight=500");
  const expectWeight = async (what, wanted) => {
    const { CpuShares } = (await lab.api(1, "GET", `/containers/${id}/json`)).HostConfig;
    await lab.api(1, "POST", `/containers/${id}/update`, { CpuShares });
    const weight = number(`${node}/docker/${id}/cpu.weight`);
    row(`The weight that ${runc} makes of ${what}, sent as ${CpuShares} shares`, wanted, weight);
  };
  await limits("apply", service);
  await expectWeight("a limit", 500);
  await limits("reset", service);
  await expectWeight("a reset", 100);
  await lab.docker(1, "service", "rm", service);
  await waitFor("the task to end", async () => (await lab.api(1, "GET", "/containers/json?all=1")).length === 0);
}

await checkSoftMemory();
await checkWeight("first");
sh('cp --remove-destination "$0" "$(command -v runc)"', process.argv[2]);
await checkWeight("second");
handBack(rows);
// The lab ends with the machine.
process.exit();
