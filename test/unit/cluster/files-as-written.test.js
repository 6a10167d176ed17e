import { describe, expect, test } from "vitest";
import { readPlanFile, spelledAsIn } from "../../../src/cluster/plan-file.js";
import { readSnapshot } from "../../../src/cluster/snapshot-file.js";
import { readWeights } from "../../../src/learning/model-file.js";
import { expectOneLineFailure, scratch, swarmopt } from "../../support/cli.js";

const file = (content) => scratch().write("file.json", content);

const SNAPSHOT = `{
  "version": 1,
  "nodes": [{ "id": "n1", "cpu": 2, "memory": "4 GiB", "availability": "drain", "labels": { "Zone": "a" } }],
  "services": [{ "name": "café", "constraints": ["node.role == manager"] }],
  "tasks": [{ "id": "t1", "service": "café", "node": "n1", "cpu": 0.5, "memory": 1024 }]
}`;
const edited = (from, to) => readSnapshot(file(SNAPSHOT.replace(from, to)));

describe("a snapshot", () => {
  test.each([
    ['"constraints"', '"Constraints"'],
    ['"availability": "drain"', '"Availability": "Drain"'],
    ['"node": "n1"', '"node": "N1"'],
    ['"service": "café"', '"service": "CAFE\u0301"'],
    ['"cpu": 0.5', '"cpu": "500m"'],
    ['"version": 1,', '"version": "1", "swarmId": null, "x-by": "me", // a note'],
    ["1024 }", "1024, },"],
  ])("with %s written as %s is the same", (from, to) => {
    expect(SNAPSHOT).toContain(from);
    expect(edited(from, to)).toEqual(readSnapshot(file(SNAPSHOT)));
  });

  test.each([
    ['"labels"', '"labels": {}, "labels"', /gives nodes\[0\]\.labels a second time at line 3/],
    ['"labels"', '"Labels": {}, "labels"', /line 3: nodes\[0\]\.labels is given twice/],
    ['"constraints"', '"constraint"', /line 4: .*unknown key\. Did you mean constraints\?/],
    ['"cpu": 2,', '"cpu": 2', /not valid JSON at line 3, column \d+: comma expected/],
    ['"cpu": 0.5', '"cpu": "1M"', /line 5: tasks\[0\]\.cpu: 1M is unclear/],
    ['"cpu": 2', '"cpu": 2000000000', /line 3: .*100,000 cores/],
    ['"node": "n1"', '"node": "n2"', /line 5: .*no node has the id "n2"/],
  ])("with %s written as %s is refused", (from, to, message) => expect(() => edited(from, to)).toThrow(message));

  test("in Windows-1252 is refused, since its names would be others", () => {
    expect(() => readSnapshot(file(Buffer.from(SNAPSHOT, "latin1")))).toThrow(/line 4: .*Save the file as UTF-8/);
  });

  test("of two million tasks is refused in a heap that could not hold them", () => {
    const path = file(`{"version":1,"tasks":[${"{},".repeat(2_000_000)}{}]}`);
    const env = { NODE_OPTIONS: "--max-old-space-size=96" };
    expectOneLineFailure(swarmopt(["plan", "--snapshot", path], { env }), /limit of 200,000 entries in tasks/);
  });
});

describe("a plan", () => {
  const move = { task: "t1", service: "café", from: "n1", to: "n1" };
  const plan = { version: 1, swarmId: "s", createdAt: "2027-01-04T03:00:00Z", moves: [move] };
  const read = (changes) => readPlanFile(file({ ...plan, ...changes }));

  test.each([
    { version: "1" },
    { allowRestart: null, held: null, moves: [{ ...move, slot: null, method: null, reason: null }] },
    { createdAt: "2027-01-04 04:00 +0100" },
  ])("with %j is the same", (changes) => expect(read(changes)).toEqual(read({})));

  test("takes the swarm's spelling of names", () => {
    const written = read({ moves: [{ ...move, service: "CAFE\u0301", from: "N1" }] });
    expect(spelledAsIn(readSnapshot(file(SNAPSHOT)), written).moves).toMatchObject([move]);
  });

  test.each(["01/02/2027", "2027-01-04 03:00", "2027-02-30T03:00:00Z"])("dated %s is refused", (createdAt) => {
    expect(() => read({ createdAt })).toThrow(/createdAt: expected a time with the year first and a zone/);
  });

  test("dated in the future is refused before Docker is asked", () => {
    const createdAt = new Date(Date.now() + 3_600_000).toISOString();
    expectOneLineFailure(swarmopt(["apply", file({ ...plan, createdAt }), "--yes"]), /in the future/);
  });

  test("of too many moves is refused", () => {
    expect(() => read({ moves: Array(100_001).fill(0) })).toThrow(/limit of 100,000 entries in moves/);
  });
});

test("a model of too many values is refused", () => {
  const path = file({ tensors: Array(20_000).fill(0) });
  expect(() => readWeights({ name: "rl", revision: 1 }, {}, path)).toThrow(/limit of 10,000 values/);
});
