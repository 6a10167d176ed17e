import { expect, test } from "vitest";
import { parseTrace } from "../../../src/simulation/replay/trace-file.js";

const read = (text) => parseTrace(text).map(({ service, slot, cpu, memory }) => [service, slot, [...cpu], [...memory]]);
const CLEAN = "service,replica,resource,s0,s1\nweb,1,cpu,0.5,2\nweb,1,memory,3,4\nweb,2,cpu,1,1\n";

test.each([
  ["clean", CLEAN],
  ["job and task", CLEAN.replace("service,replica", "job,task")],
  ["semicolons and decimal commas", CLEAN.replaceAll(",", ";").replace("0.5", "0,5")],
  ["tabs, capitals and a title", `Load, May\n\n${CLEAN.replaceAll(",", "\t").replace("resource", "Resource")}`],
  ["quotes, comments and empty rows", `${CLEAN.replaceAll("web", '"web"')},,,,\n# the end\n`],
  ["a gap, which repeats the sample before", CLEAN.replace("cpu,1,1", "cpu,1,")],
])("reads %s", (_, text) => {
  expect(read(text)).toEqual([
    ["web", 1, [0.5, 2], [3, 4]],
    ["web", 2, [1, 1], [0, 0]],
  ]);
});

test.each(["0,5;1.310,5", "0,5;1 310,5", "0.5;1,310.5"])("reads the thousands in %s", (cells) => {
  expect(read(`service;resource;s0;s1\nweb;cpu;${cells}`)[0][2]).toEqual([0.5, 1310.5]);
});

test("beside a size, samples are percentages of it, and other resources are passed over", () => {
  const text = "vm,cores,memory_mib,resource,s0,s1\n7,4,200,cpu,50,25\n7,4,200,memory,10,20\n7,4,200,disk_write,9,9\n";
  expect(read(text)).toEqual([["7", 1, [2, 1], [20, 40]]]);
});

test.each([
  ["", /is empty/],
  ["a,b\n1,2", /no resource column/],
  [CLEAN.replace("0.5", "-1"), /line 2: s0 is "-1"/],
  [CLEAN.replace("3,4", "3"), /line 3: it has 4 cells/],
  [CLEAN.replace("web,2", "web,1"), /line 4: it repeats line 2/],
  [CLEAN.replace("2,cpu", "2,memory"), /line 4: this replica has no cpu row/],
  [CLEAN.replace("web", '"web'), /quotation marks/],
])("refuses a faulty trace, case %#", (text, message) => {
  expect(() => parseTrace(text)).toThrow(message);
});
