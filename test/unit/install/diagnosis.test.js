import { expect, test } from "vitest";
import { clockFault, whyNoAgent, whySilent } from "../../../src/control/install/diagnosis.js";
import { AGENT_LOG } from "../../../src/protocol/agent-service.js";

const node = { hostname: "node3", address: "10.0.0.3", state: "ready", availability: "active" };
const daemon = { hostname: "node1", host: "10.0.0.1", port: 7947, listen: "0.0.0.0" };
const running = { id: "t1", state: "running" };
const failed = (error, state = "failed") => ({ id: "t1", state, error });
const cannot = (error, host = "10.0.0.1") => ({ msg: "Cannot report to a manager", manager: `${host}:7947`, error });

function why(task, log = [], more = {}) {
  const lines = log.map((line) => (typeof line === "string" ? line : JSON.stringify(line)));
  return whySilent({ node, task, log: lines, image: "node:22-slim", daemon, ...more });
}

test.each([
  ["down", { state: "down" }],
  ["drained", { availability: "drain" }],
  ["paused", { availability: "pause" }],
  ["not-linux", { platform: { os: "windows" } }],
  [undefined, { state: "unknown" }],
])("a node's own state gives the cause %s", (code, state) => {
  expect(whyNoAgent({ ...node, ...state })?.code).toBe(code);
});

test.each([
  ["no-task", undefined, []],
  ["pulling", { state: "preparing" }, []],
  ["image", failed("No such image: node:22-slim", "rejected"), []],
  ["image-unfit", failed("task: non-zero exit (127)"), ["/swarmopt-agent.cjs: 1: node: not found"]],
  [
    "image-unfit",
    failed("task: non-zero exit (1)"),
    ["The image has Node 18.19.0, and the agent needs 20.19 or later"],
  ],
  ["rights", failed('invalid mount config for type "bind": bind source path does not exist', "rejected"), []],
  [
    "rights",
    failed("task: non-zero exit (1)"),
    [{ msg: AGENT_LOG.failed, error: "No permission on the Docker socket" }],
  ],
  ["crash", failed("task: non-zero exit (137)"), []],
  ["old-agent", running, [{ msg: AGENT_LOG.standingBy }]],
  ["port", running, [{ msg: AGENT_LOG.standingBy }, { msg: AGENT_LOG.measuring }]],
  ["blind", running, [{ msg: "Cannot measure this node", error: "Docker did not answer." }]],
  ["certificate", running, [cannot("Its certificate is not the one that the agent token names.")]],
  ["refused", running, [cannot("The manager cannot take reports now; see its log.")]],
])("the cause is %s for the task %j", (code, task, log) => {
  expect(why(task, log).code).toBe(code);
});

test("a blocked port names both ends, whatever the agent says of other managers", () => {
  const log = [cannot("Nothing listens on port 7947."), cannot("Its certificate is not the one.", "10.0.0.2")];
  expect(why(running, log)).toEqual({
    code: "port",
    cause: "Its agent cannot reach TCP port 7947 on node1 (10.0.0.1).",
    cure: expect.stringContaining("ufw allow from 10.0.0.3 to any port 7947"),
  });
});

test("a daemon that listens elsewhere is not taken for a firewall", () => {
  expect(why(running, [], { daemon: { ...daemon, listen: "127.0.0.1" } }).code).toBe("listen");
});

test("`docker load` is offered only for an image without a digest, which it would not bring", () => {
  const cure = (image) => why(failed("No such image", "rejected"), [], { image }).cure;
  expect(cure("node:22-slim")).toContain("docker load");
  expect(cure(`node:22-slim@sha256:${"a".repeat(64)}`)).not.toContain("docker load");
});

test("a clock is named only when it is far off", () => {
  expect(clockFault(4000)).toBeUndefined();
  expect(clockFault(-600_000).cause).toBe("Its clock is 10 min behind this manager's.");
});
