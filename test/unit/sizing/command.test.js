import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectOneLineFailure, scratch, swarmopt } from "../../support/cli.js";

const STEPS = Array.from({ length: 3 * 24 }, (_, hour) => `${hour}h`);
const row = (service, resource, value) => [service, resource, ...STEPS.map(() => value)].join(",");
const TRACE = [
  ["service", "resource", ...STEPS].join(","),
  row("shop_web", "cpu (cores)", 0.25),
  row("shop_web", "memory (MiB)", 400),
  row("shop_db", "cpu (cores)", 1),
].join("\n");
const STACK =
  'version: "3.8"\r\nservices:\r\n  web: # the front\r\n    image: web:${TAG}\r\n  db:\r\n    image: db\r\n';

function size(...flags) {
  const { write } = scratch();
  const stack = write("shop.yml", STACK);
  const result = swarmopt([
    "size",
    "--trace",
    write("load.csv", TRACE),
    ...flags.map((flag) => (flag === "FILE" ? stack : flag)),
  ]);
  return { ...result, stack: readFileSync(stack, "utf8") };
}

test("a trace is sized without Docker, and memory that it lacks is unknown", () => {
  expect(JSON.parse(size("--format=json").stdout).services).toMatchObject([
    { name: "shop_web", cpu: { reservation: 0.25 }, memory: { reservation: 400 * 2 ** 20, limit: 458 * 2 ** 20 } },
    { name: "shop_db", status: "no-advice", memory: { limit: null } },
  ]);
});

test("--write adds the advice to the file, and nothing else", () => {
  const { stack, stdout } = size("--write", "FILE");
  expect(stack).toMatch(/limits:\r\n +memory: "?458M/);
  expect(stack.replace(/^ +(deploy|resources|limits|reservations|memory|cpus):.*\r\n/gm, "")).toBe(STACK);
  expect(stdout).toMatch(/^Resized 1 service in [^]*docker stack deploy -c \S+ shop\n$/);
});

test("--override prints only a file, of the stack file's version", () => {
  const { stack, stdout } = size("shop", "--override", "--stack-file", "FILE");
  expect(stdout).toMatch(/^version: "3.8"\nservices:\n {2}web:\n( {4}.*\n)+$/);
  expect(stack).toBe(STACK);
});

test("a wrong name, and a trace without units, are refused in one line", () => {
  expectOneLineFailure(size("web"), /No service or stack is named web. Did you mean shop_web/);
  const path = scratch().write("load.csv", TRACE.replace("memory (MiB)", "memory"));
  expectOneLineFailure(swarmopt(["size", "--trace", path]), /does not say how much its memory samples stand for/);
});
