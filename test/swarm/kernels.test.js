import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchFolder } from "../support/fake-host.js";
import { Fleet } from "../support/fleet.js";
import { hideConnectionTable } from "../support/kernel.js";
import { startLab, waitFor } from "../support/lab.js";
import { deploy } from "../support/workloads.js";

const BLOB = 500_000;
const shell = (script) => ({ flags: [], command: ["sh", "-c", `trap 'exit 0' TERM; (${script}) & wait`] });
const built = (path) => new URL(`../../dist/${path}`, import.meta.url).href;

let lab;
let fleet;
let reader;

beforeAll(async () => {
  lab = await startLab({ nodes: 1 });
  fleet = new Fleet(lab);
  await fleet.configure({ agent: { interval: "1s" }, load: { window: "30s", minHistory: "2s" } });
  await lab.docker(1, "network", "create", "--driver", "overlay", "app");
  const flags = ["--network", "app", "--endpoint-mode", "dnsrr"];
  await Promise.all([
    deploy(lab, "store", { flags, workload: shell(`head -c ${BLOB} /dev/zero > /tmp/blob; httpd -f -h /tmp`) }),
    deploy(lab, "reader", { flags, workload: shell("while :; do wget -q -O /dev/null store/blob; sleep 0.5; done") }),
  ]);
  reader = await hideConnectionTable(lab, "reader");
});

afterAll(async () => {
  await fleet?.stop();
  await lab?.down();
});

test("traffic is measured on a kernel without /proc/net/nf_conntrack", async () => {
  const daemon = fleet.start(1, "daemon");
  const snapshot = await waitFor(
    "traffic",
    async () => {
      const seen = JSON.parse((await fleet.run(1, "snapshot")).stdout);
      return seen.traffic.length > 0 && seen;
    },
    { intervalMs: 1000, timeoutMs: 40_000 },
  );
  await daemon.stop();
  expect(snapshot.traffic).toMatchObject([{ from: "reader", to: "store" }]);
  expect(snapshot.nodes[0].flowFault).toBeUndefined();
});

/** Runs `script` on the node with a `meter` and the reader as its `source`, after the shell commands in `before`. */
async function withMeter(before, script) {
  const source = { taskId: "t", service: "reader", addresses: [], process: `/proc/${reader}` };
  const program = `
    import { FlowMeter } from "${built("agent/flow-meter.js")}";
    import { silentLog } from "${built("base/log.js")}";
    const [meter, source] = [new FlowMeter(silentLog), ${JSON.stringify(source)}];
    ${script}`;
  const node = [process.execPath, "--input-type=module", "--eval", program];
  return lab.script("exec", 1, "unshare", "--mount", "sh", "-c", `${before} "$@"`, "sh", ...node);
}

test.each([
  ["the program is missing", 'mount -t tmpfs none "$(dirname "$(command -v conntrack)")";', "apt install conntrack"],
  ["the agent lacks a capability", "setpriv --bounding-set=-net_admin", "capabilities NET_ADMIN"],
])("the fault names the cure when %s", async (_, before, cure) => {
  expect(await withMeter(before, "await meter.measure([source]); console.log(meter.fault)")).toContain(cure);
});

test("the capabilities that the agent's unit grants are enough", async () => {
  const unit = readFileSync(new URL("../../systemd/swarmopt-agent.service", import.meta.url), "utf8");
  const granted = /^CapabilityBoundingSet=(.*)/m.exec(unit)[1].toLowerCase().replaceAll("cap_", "+").split(" ");
  const script = 'await meter.measure([source]); console.log(meter.fault ?? "no fault")';
  expect(await withMeter(`setpriv --bounding-set=-all,${granted.join(",")}`, script)).toBe("no fault");
});

test("a disk that fills up does not cut the record of original limits short", async () => {
  const folder = scratchFolder();
  const program = `
    import { StateFile } from "${built("agent/limits/state.js")}";
    const file = new StateFile(${JSON.stringify(folder)}, "n1");
    const keep = async (id) => file.keep(id, "cpuWeight", { kind: "cpuWeight", value: 100 });
    await keep("a".repeat(9000));
    const refusal = await keep("b").catch((error) => error.message);
    console.log(JSON.stringify({ refusal, kept: Object.keys(file.read().originals).length }));`;
  const small = ["--mount", "sh", "-c", 'mount -t tmpfs -o size=16k none "$0" && "$@"', folder];
  const node = [process.execPath, "--input-type=module", "--eval", program];
  const { stdout } = await promisify(execFile)("unshare", [...small, ...node]);
  expect(JSON.parse(stdout)).toEqual({ refusal: expect.stringContaining("ENOSPC"), kept: 1 });
});
