import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { expectOneLineFailure, scratch, swarmopt } from "../../support/cli.js";

test("compare replays a gzipped trace, and writes a page on which names stay text", () => {
  const { folder, write } = scratch();
  const rows = Array.from(
    { length: 12 },
    (_, index) =>
      `s${index},cpu,${Array(8)
        .fill(1 + (index % 4) ** 2)
        .join()}`,
  );
  const trace = write("<b>load.csv.gz", gzipSync(["service,resource,s0,s1,s2,s3,s4,s5,s6,s7", ...rows].join("\r\n")));
  const report = join(folder, "report.html");
  const { code, stdout } = swarmopt(["compare", trace, "--planner", "aco", "--report", report, "--format", "json"]);
  expect(code).toBe(0);
  const { results, evictorFrontier } = JSON.parse(stdout);
  const [spread, evictor, aco] = results;
  expect([spread.name, evictor.name, aco.name]).toEqual(["spread", "evictor", "aco"]);
  expect(aco.overloadHours).toBeLessThan(spread.overloadHours);
  const page = readFileSync(report, "utf8");
  expect(page.match(/<polyline/g)).toHaveLength(12);
  expect(page.match(/<circle/g)).toHaveLength(2 + evictorFrontier.length);
  expect(page).toContain("&#60;b&#62;load.csv.gz");
  expect(page).not.toMatch(/<b>|<script|NaN|https?:/);
});

test("with neither a trace nor history, compare says what to do", () => {
  expectOneLineFailure(swarmopt(["compare"]), /too little load history.*swarmopt daemon.*compare load\.csv/);
});

test("compare takes the step from the samples' times, and says what it passed over", () => {
  const trace = scratch().write("load.csv", "service,resource,03:02,03:01,03:00,p95\na,cpu,1,2,3,3\nb,cpu,3,2,1,3\n");
  const run = (...flags) =>
    swarmopt(["compare", trace, "--planner", "aco", "--report", "none", "--format", "json", ...flags]);
  const { stdout, stderr } = run();
  expect(stderr).toMatch(/from "03:00" to "03:02"[^]*passed over: "p95"[^]*60 s apart/);
  expect(stdout).toBe(run("--step", "1m").stdout);
  expect(stdout).not.toBe(run("--step", "5m").stdout);
});

test("compare says which replicas cannot move, and whether local search ran", () => {
  const rows = [1, 2, 3].map((replica) => `web,${replica},cpu,1,2,3`);
  const trace = scratch().write(
    "load.csv",
    ["service,replica,resource,s0,s1,s2", ...rows, "db,1,cpu,1,1,1"].join("\n"),
  );
  const run = (...flags) =>
    swarmopt(["compare", trace, "--planner", "aco", "--report", "none", ...flags]).stdout.replace(/\s+/g, " ");
  expect(run("--nodes", "3")).toMatch(/3 of the replicas belong.*Local search polished/);
  const raw = run("--nodes", "4", "--no-polish");
  expect(raw).toContain("without local search");
  expect(raw).not.toContain("bunch up");
});

test("help before a command is that command's help", () => {
  expect(swarmopt(["help", "compare"])).toMatchObject({ code: 0, stdout: swarmopt(["compare", "--help"]).stdout });
});
