import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { requestOf } from "../../../src/cli/maintain-request.js";
import { checkCommand, startCommand } from "../../../src/control/maintenance/command.js";
import { scratch } from "../../support/cli.js";

describe("a command", () => {
  test.each([
    ["ssh {} reboot", /in place of \{\}/],
    ["ssh {node} reboot", /in place of \{node\}/],
    ["ssh {{.Hostname}} reboot", /in place of \{\{\.Hostname\}\}/],
    ["patch %h", /in place of %h/],
    ["patch <host> $SWARMOPT_NODE_ID", /in place of <host>/],
    ['patch "$1"', /in place of \$1/],
    ["ansible-playbook -l ${NODE} patch.yml", /in place of \$\{NODE\}/],
    ["ssh NODE reboot", /in place of NODE/],
    ["ssh $SWARMOPT_NODE reboot", /\$SWARMOPT_NODE, which is not set/],
    ["ssh root@ reboot", /names no node/],
    ["apt-get -y upgrade && sudo reboot", /names no node/],
    ['patch "$SWARMOPT_NODE_NAME', /cannot parse/],
    [" ", /is empty/],
  ])("such as %s is refused", (command, message) => {
    expect(() => checkCommand(command, true)).toThrow(message);
  });

  test.each([
    'ssh "root@$SWARMOPT_NODE_ADDRESS" "apt-get -y upgrade && reboot"',
    'ssh "${SWARMOPT_NODE_NAME}" "find /tmp -exec rm {} +; docker ps --format {{.Names}} | awk \'{print \\$1}\'"',
    "./reboot-node.sh --at $(date +%s)",
    "HOST=pve /opt/ssh-patch",
  ])("such as %s is accepted", (command) => {
    expect(checkCommand(command, true)).toBeUndefined();
  });

  test("for one node may name it", () => {
    expect(checkCommand("ssh node2 reboot", false)).toBeUndefined();
  });

  test("gets a hostname as text, whatever it holds", async () => {
    const { folder } = scratch();
    const hostname = `a b; touch ${folder}/ran $(touch ${folder}/ran) "'`;
    const command = `printf %s "$SWARMOPT_NODE_NAME" >${folder}/name; exit 3`;
    expect(await startCommand(command, { id: "n", hostname }, 5000).exit).toMatchObject({ status: 3, timedOut: false });
    expect([readFileSync(`${folder}/name`, "utf8"), existsSync(`${folder}/ran`)]).toEqual([hostname, false]);
  });

  test("that takes too long is ended", async () => {
    const { exit } = startCommand("sleep 60", { id: "n", hostname: "n" }, 50);
    expect(await exit).toEqual({ status: 143, wasKilled: true, timedOut: true });
  });
});

test.each([
  [{ all: true }, /needs --run COMMAND, also to resume/],
  [{ all: true, node: "reboot", run: "x" }, /single quotes/],
  [{ done: true }, /Name a node/],
  [{ node: "a", done: true, "with-data": true }, /moves no data/],
  [{ node: "a", skip: "b" }, /--skip goes with/],
  [{ node: "a", "wait-down": "90" }, /a duration with its unit/],
  [{ node: "a", "run-timeout": "30d" }, /7 days at most/],
])("the flags %j are refused", (given, message) => {
  const invocation = {
    text: (name) => given[name],
    texts: (name) => [given[name] ?? []].flat(),
    has: (name) => name in given,
  };
  expect(() => requestOf(invocation)).toThrow(message);
});
