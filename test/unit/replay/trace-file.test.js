import { describe, expect, test } from "vitest";
import { parseTrace } from "../../../src/simulation/replay/trace-file.js";

const read = (text) =>
  parseTrace(text).replicas.map(({ service, slot, cpu, memory }) => [service, slot, [...cpu], [...memory]]);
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

const notesOf = (text) => parseTrace(text).notes.join("\n");
const titled = (...titles) =>
  `service;resource;${titles.join(";")}\nweb;cpu;${titles.map((_, column) => column).join(";")}\n`;

test("a clean trace needs no note", () => {
  expect(parseTrace(`${CLEAN}web,2,memory,1,1\n`).notes).toEqual([]);
});

describe("rows", () => {
  test.each([
    ["cpu_cores", "Memory (MiB)"],
    ["CPU usage", "mem_used"],
    ["CpuUsage(cores)", "memoryMiB"],
    ["CPU %", "RAM [MB]"],
  ])("%s and %s are load", (cpu, memory) => {
    expect(read(CLEAN.replaceAll("cpu", cpu).replace("memory", memory))).toEqual(read(CLEAN));
  });

  test("units are converted, from the resource or from a column of their own", () => {
    const text =
      "service,resource,unit,s0,s1\na,cpu (m),,500,250\na,memory,GiB,1,2\nb,cpu,cores,1,2\nb,mem_bytes,,1048576,0";
    expect(read(text)).toEqual([
      ["a", 1, [0.5, 0.25], [1024, 2048]],
      ["b", 1, [1, 2], [1, 0]],
    ]);
  });

  test("names in another letter case or Unicode form are one service, and one replica", () => {
    const text = "Service Name,task,resource,s0,s1\ncaf\u00e9,a,cpu,1,2\ncafe\u0301,A,memory,3,4\nCAF\u00c9,b,cpu,5,6";
    expect(read(text)).toEqual([
      ["caf\u00e9", 1, [1, 2], [3, 4]],
      ["caf\u00e9", 2, [5, 6], [0, 0]],
    ]);
  });

  test.each([
    ["web,1,disk_write,9,9", /leaves out 1 row of "disk_write"/],
    ["web,1,memory_limit,9,9", /leaves out 1 row of "memory_limit"/],
    ["Total,,cpu,1.5,3", /passed over: line 5/],
    ["Total,4,,4.5,7", /passed over: line 5/],
    [",-,,-,-", /passed over: line 5/],
    ["Exported on Monday", /passed over: line 5/],
    ["service,replica,resource,s0,s1", /Memory counts as 0 for 1 replica .* line 4/],
  ])("%s adds no load", (row, note) => {
    expect(read(CLEAN + row)).toEqual(read(CLEAN));
    expect(notesOf(CLEAN + row)).toMatch(note);
  });

  test("gaps are counted", () => {
    expect(notesOf(CLEAN.replace("cpu,1,1", "cpu,NA,"))).toMatch(/cpu rows lack 2 samples/);
  });

  test.each([
    [CLEAN.replace("memory", "memroy"), /line 3: "memroy" may be this replica's load. Write memory/],
    [CLEAN.replace("memory", "memory_peak"), /line 3: "memory_peak" may be/],
    [CLEAN.replace("memory", ""), /line 3: it names no resource/],
    [CLEAN.replace("2,cpu", "2,cpu (m)"), /line 4: its cpu is in a known unit, and that of line 2 is without a unit/],
    [CLEAN.replace("cpu,1,1", "cpu,1%,1%"), /line 4: its cpu is in percent/],
    [CLEAN.replace("0.5,2", "0.5,2%"), /line 2: only some samples have a % sign/],
    [CLEAN.replace("3,4", "3Mi,4Mi"), /line 3: s0 is "3Mi".*memory \(MiB\)/],
    [`db,1,cpu,1,1\n${CLEAN}`, /line 1: this row of load stands above the header/],
    [`${CLEAN}service,replica,resource,s1,s0`, /line 5: this is a second header/],
  ])("a row with two meanings is refused, case %#", (text, message) => {
    expect(() => parseTrace(text)).toThrow(message);
  });
});

describe("numbers", () => {
  test.each([
    [",", '980,"1,300"', [980, 1300]],
    [",", '0.5,"1,300"', [0.5, 1300]],
    [",", '"0,5","1,250"', [0.5, 1.25]],
    [",", '"1,234,567","1,300"', [1234567, 1300]],
    [",", "980,1.125", [980, 1.125]],
    [";", "0,5;1.024", [0.5, 1024]],
    [";", "0.5;1.125", [0.5, 1.125]],
    [";", "1.234.567;1.024", [1234567, 1024]],
    [";", "1,250;2,375", [1.25, 2.375]],
    [";", "1’300;1\u202f024", [1300, 1024]],
  ])("between %s, %s is %j", (delimiter, cells, values) => {
    expect(read(["service", "resource", "s0", "s1\nweb", "cpu", cells].join(delimiter))[0][2]).toEqual(values);
  });

  test.each([
    ["980;1.024;1", /line 2: "1.024" may have a decimal mark or a thousands mark.*Write 1024 or 1.0240/],
    ["980;1,024;1", /Write 1024 or 1,0240/],
    ["0.5;0,5;1.024", /Write 1024 or 1.0240/],
    ["1;1.2.3;1", /s1 is "1.2.3"/],
  ])("%s is refused", (cells, message) => {
    expect(() => parseTrace(`service;resource;s0;s1;s2\nweb;cpu;${cells}`)).toThrow(message);
  });
});

describe("columns", () => {
  test.each([
    [
      ["t0", "t1", "t10", "t2"],
      [0, 1, 3, 2],
    ],
    [
      ["0", "1", "10", "2"],
      [0, 1, 3, 2],
    ],
    [
      ["Step 2", "Step 1"],
      [1, 0],
    ],
    [
      ["t0", "t-1", "t-2"],
      [2, 1, 0],
    ],
    [
      ["t-2", "t-1"],
      [0, 1],
    ],
    [["0", "10m", "5m"], [0, 2, 1], 300_000],
    [["1 min ago", "2 min ago"], [1, 0], 60_000],
    [["2027-01-04T03:10:00Z", "2027-01-04T03:05:00Z"], [1, 0], 300_000],
    [["2027-01-04 03:00+01:00", "2027-01-04 02:01Z"], [0, 1], 60_000],
    [["46392", "46391.9965277778"], [1, 0], 300_000],
    [["1798761660", "1798761600"], [1, 0], 60_000],
    [["23:50", "23:55", "00:00"], [0, 1, 2], 300_000],
    [["12:05 AM", "12:00 AM", "11:55 PM"], [2, 1, 0], 300_000],
    [["02/01/2027 00:00", "01/01/2027 23:00", "01/01/2027 22:00"], [2, 1, 0], 3_600_000],
    [["01.02.2027", "31.01.2027"], [1, 0], 86_400_000],
    [["Feb 1, 2027 0:00", "31 Jan 2027 23:00"], [1, 0], 3_600_000],
  ])("%j are read in the order %j", (titles, order, step) => {
    const trace = parseTrace(titled(...titles));
    expect([[...trace.replicas[0].cpu], trace.step]).toEqual([order, step]);
  });

  test.each(["95th percentile", "p95", "99%", "24h max", "S3 bucket", "Total", "avg cpu"])(
    "%s is no sample",
    (title) => {
      expect(read(titled("t0", title, "t1"))[0][2]).toEqual([0, 2]);
      expect(notesOf(titled("t0", title, "t1"))).toContain(`passed over: "${title}"`);
    },
  );

  test("a new order and a missing step are told", () => {
    expect(notesOf(titled("s5", "s2", "s1", "s0"))).toMatch(
      /from "s0" to "s5"\.\n.*not evenly spaced, as from "s2" to "s5"/,
    );
  });

  test("a size may be in any unit, and does not scale samples that have their own", () => {
    const text =
      "vm,cpu_cores,memory_gb,resource,s0,s1\na,4,2,cpu,50,25\na,4,2,memory,50,25\nb,1,1,cpu (m),500,0\nb,1,1,mem MB,7,8";
    expect(read(text)).toEqual([
      ["a", 1, [2, 1], [1024, 512]],
      ["b", 1, [0.5, 0], [7, 8]],
    ]);
  });

  test.each([
    [titled("s0", "s1", "s1"), /"s1" and "s1" are the same step/],
    [titled("s0", "s1", "2027"), /"s0" and "2027" both look like samples/],
    [titled("s0", "s1", "s2o"), /"s2o" names no step or time/],
    [titled("t-1", "t-2"), /order in time .* is unclear/],
    [titled("01/02/2027", "02/01/2027"), /order in time .* is unclear/],
    [titled("2027-02-28", "2027-02-30"), /"2027-02-30" names no step or time/],
    [titled("s0", "s1", "cpu_limit"), /"cpu_limit" may be the replica's size. Name it cores/],
    [titled("s0", "s1", "service"), /two columns are named "service"/],
    [titled("s0", "s1", ""), /line 2: column 5 has a value but no title/],
    ["vm,memory_mb,resource,s0,s1\na,512,cpu,1,1\na,512,memory,300,310", /"memory_mb".*most are over 100/],
  ])("a header with two meanings is refused, case %#", (text, message) => {
    expect(() => parseTrace(text)).toThrow(message);
  });
});

// An open quotation mark ends each file, so a reader that went that far would complain of it instead.
describe("a limit stops the reading", () => {
  const many = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join("");

  test.each([
    ["lines", () => CLEAN + "a,1,disk,1,1\n".repeat(2_000_000), /over 200000 lines/],
    ["replicas", () => CLEAN + many(20_000, (index) => `a,${index},cpu,1,1\n`), /over 20000 replicas/],
    ["steps", () => `service,resource${many(20_001, (index) => `,s${index}`)}\n`, /from 2 to 20000 sample columns/],
    ["titles", () => `service,resource${",s1".repeat(2_000_000)}\n`, /line 1: .*Keep 20000 samples at most/],
    ["empty cells", () => `${CLEAN}${",".repeat(4_000_000)}\n`, /line 5: .*Keep 20000 samples at most/],
  ])("of %s", (_, text, message) => {
    expect(() => parseTrace(`${text()}"`)).toThrow(message);
  });
});
