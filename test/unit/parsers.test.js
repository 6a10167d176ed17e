import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openCgroups } from "../../src/agent/cgroups.js";
import { field, readMachineLoad } from "../../src/agent/kernel-files.js";
import { parseMounts } from "../../src/agent/storage.js";
import { UserError } from "../../src/base/errors.js";
import { readText } from "../../src/base/files.js";
import { matchesPattern } from "../../src/base/text.js";
import { formatBytes, formatDuration, parseBytes, parseDuration, parseSwitch } from "../../src/base/units.js";
import { parseNumber } from "../../src/base/validate.js";
import { formatCpuList, parseCpuList } from "../../src/cluster/cpu-list.js";
import { READERS } from "../../src/cluster/label-values.js";
import { readPlanFile } from "../../src/cluster/plan-file.js";
import { GOALS } from "../../src/cluster/scores.js";
import { parseSnapshot } from "../../src/cluster/snapshot-file.js";
import { statefulProgram } from "../../src/cluster/stateful-images.js";
import { readConfigFile } from "../../src/config/config-file.js";
import { settingsSchema } from "../../src/config/settings.js";
import * as values from "../../src/config/values.js";
import { parseTrace } from "../../src/simulation/replay/trace-file.js";
import { pack, unpack, METRICS } from "../../src/store/packing.js";
import { EXAMPLE, scratch } from "../support/cli.js";
import { scratchFolder, writeFiles } from "../support/fake-host.js";

/** Properties of the parsers that have none beside their own tests. */

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 60 });
const word = fc.stringMatching(/^[a-z]{1,6}$/);
const gap = fc.constantFrom("", " ");
const inAnyCase = (...words) => fc.mixedCase(fc.constantFrom(...words));

/** Any error but a `UserError` fails the test. */
function expectReadOrRefused(read) {
  let fault = new UserError("none");
  try {
    read();
  } catch (error) {
    fault = error;
  }
  expect(fault).toBeInstanceOf(UserError);
}

/** The document's JSON, with any one of its values replaced by any other. */
function damaged(document) {
  let size = 0;
  JSON.stringify(document, (_, value) => (size++, value));
  return fc.tuple(fc.nat(size - 1), fc.jsonValue({ maxDepth: 1 })).map(([place, value]) => {
    let index = 0;
    return JSON.stringify(document, (_, old) => (index++ === place ? value : old));
  });
}

describe("values", () => {
  test("a duration is the sum of its terms", () => {
    const units = { ms: 1, s: 1e3, seconds: 1e3, m: 6e4, min: 6e4, h: 36e5, hours: 36e5, d: 864e5, week: 6048e5 };
    check(fc.array(fc.tuple(fc.nat(999), gap, inAnyCase(...Object.keys(units)), gap), { minLength: 1 }), (terms) => {
      const total = terms.reduce((sum, [count, , unit]) => sum + count * units[unit.toLowerCase()], 0);
      expect(parseDuration(terms.flat().join(""))).toBe(total);
    });
  });

  test("every prefix of a size is a power of 1024", () => {
    check(fc.nat(4000), gap, inAnyCase("k", "m", "g", "t"), inAnyCase("", "b", "ib"), (count, space, prefix, end) => {
      expect(parseBytes(count + space + prefix + end)).toBe(count * 1024 ** (1 + "kmgt".indexOf(prefix.toLowerCase())));
    });
  });

  test("a printed duration or size reads back within its rounding", () => {
    check(fc.nat(), (amount) => {
      expect(Math.abs(parseDuration(formatDuration(amount)) - amount)).toBeLessThanOrEqual(amount / 3);
      expect(Math.abs(parseBytes(formatBytes(amount)) - amount)).toBeLessThanOrEqual(amount / 20);
    });
  });

  test("a number reads back, and letters are no number, size or duration", () => {
    check(fc.double({ noNaN: true, noDefaultInfinity: true }), gap, word, (number, space, letters) => {
      expect(parseNumber(space + String(number)) === number).toBe(true);
      for (const parse of [parseNumber, parseBytes, parseDuration]) expect(parse(letters)).toBeUndefined();
    });
  });

  test("a switch is read in any case, and nothing longer is one", () => {
    check(inAnyCase("true", "yes", "on", "1"), inAnyCase("false", "no", "off", "0"), word, (on, off, more) => {
      expect([on, ` ${off} `, on + more].map(parseSwitch)).toEqual([true, false, undefined]);
    });
  });

  test("shares, lists, seconds, goals and rates read alike as text", () => {
    const mix = fc.dictionary(fc.constantFrom(...GOALS), fc.integer({ min: 1, max: 9 }), { minKeys: 1 });
    check(fc.integer({ min: 1, max: 100 }), fc.array(word), gap, mix, (count, words, space, goal) => {
      expect(values.share.parse(`${count}${space}%`)).toBe(count / 100);
      expect(values.list.parse(words.join(`,${space}`))).toEqual(words);
      expect([`${count}`, `${count}000ms`].map((text) => values.seconds.parse(text))).toEqual([count, count]);
      expect(READERS["io.read-bps"].parse(`${count}MB${space}/s`)).toBe(count * 1024 ** 2);
      const text = Object.entries(goal).map((term) => term.join("="));
      expect(settingsSchema.parse({ plan: { goal: text.join(`,${space}`) } }).plan.goal).toEqual(goal);
    });
  });

  test("a pattern fits what the same regular expression fits", () => {
    const of = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 5 });
    check(fc.array(fc.tuple(of("a", "B", "*", "*"), of("A", "b")), { minLength: 10 }), (pairs) => {
      for (const [pattern, text] of pairs)
        expect(matchesPattern(pattern, text)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`, "i").test(text));
    });
  });

  test("a list of CPUs reads back", () => {
    check(fc.uniqueArray(fc.nat(20), { minLength: 1 }), (cpus) => {
      for (const text of [formatCpuList(cpus), cpus.join(", ")])
        expect(parseCpuList(text)).toEqual(cpus.toSorted((a, b) => a - b));
    });
  });

  test("an image is known by its name, whatever its registry, tag and digest", () => {
    const part = fc.oneof(word, fc.constant("mysql"));
    check(part, fc.nat(65_535), part, fc.constantFrom("", "@sha256:abc"), (host, port, tag, digest) => {
      const programOf = (name) => statefulProgram(`${host}:${port}/team/${name}:${tag}${digest}`);
      expect(["redis", "redis-exporter", "nginx"].map(programOf)).toEqual(["redis", undefined, undefined]);
    });
  });

  test("packed usage reads back", () => {
    const usage = fc.record(Object.fromEntries(METRICS.map((name) => [name, fc.float({ min: 0, noNaN: true })])));
    check(fc.array(fc.tuple(fc.nat(), usage)), (entries) => {
      expect(unpack(pack(new Map(entries)))).toEqual(new Map(entries));
    });
  });
});

describe("files", () => {
  test("text reads the same however it was saved", () => {
    const { write } = scratch();
    const line = fc.string({ unit: fc.constantFrom("a", " ", "é", "日", "🐳") });
    check(fc.array(line), fc.constantFrom("\n", "\r\n"), (lines, end) => {
      const marked = `\ufeff${lines.join(end)}`;
      for (const bytes of [Buffer.from(marked), Buffer.from(marked, "utf16le"), gzipSync(lines.join(end))])
        expect(readText(write("file", bytes), "file", 1e6)).toBe(lines.join("\n"));
    });
  });

  test("a snapshot with any value in any field is read or refused", () => {
    check(damaged(JSON.parse(readFileSync(EXAMPLE, "utf8"))), (text) =>
      expectReadOrRefused(() => parseSnapshot(JSON.parse(text))),
    );
  });

  test("so is a plan, and a config", () => {
    const { write } = scratch();
    const plan = {
      version: 1,
      createdAt: "2027-01-04T03:00:00Z",
      moves: [{ task: "t", service: "s", from: "a", to: "b" }],
    };
    const config = { dataDir: "data", plan: { maxMoves: 3 }, services: [{ name: "web", apart: ["db"] }] };
    check(damaged(plan), damaged(config), (planText, configText) => {
      expectReadOrRefused(() => readPlanFile(write("plan", planText)));
      expectReadOrRefused(() => readConfigFile(write("config", configText)));
    });
  });

  test("a load trace reads back with any delimiter, and is read or refused with any text put in", () => {
    const loads = fc.array(fc.nat(99), { minLength: 2 });
    check(loads, fc.constantFrom(",", ";", "\t"), fc.nat(), fc.string(), (cpu, delimiter, place, noise) => {
      const rows = [
        ["service", "resource", ...cpu.map((_, step) => `s${step}`)],
        ["web", "cpu", ...cpu],
      ];
      const text = rows.map((row) => row.join(delimiter)).join("\n");
      expect([...parseTrace(text).replicas[0].cpu]).toEqual(cpu);
      const at = place % text.length;
      expectReadOrRefused(() => parseTrace(text.slice(0, at) + noise + text.slice(at)));
    });
  });
});

describe("the kernel's files", () => {
  test("both cgroup versions give the same figures for the same load", () => {
    const [one, two] = [scratchFolder(), scratchFolder()];
    check(fc.nat(), fc.nat(), fc.nat(), fc.array(fc.tuple(fc.nat(), fc.nat())), (seconds, used, cached, disks) => {
      const lines = (format) => disks.map((bytes, minor) => format(`8:${minor}`, ...bytes)).join("");
      writeFiles(one, {
        "cpuacct/cpuacct.usage": `${seconds}000000000\n`,
        "memory/memory.usage_in_bytes": `${used + 1 + cached}\n`,
        "memory/memory.stat": `inactive_file 1\ntotal_inactive_file ${cached}\n`,
        "blkio/blkio.throttle.io_service_bytes": lines(
          (disk, read, write) => `${disk} Read ${read}\n${disk} Write ${write}\n`,
        ),
      });
      writeFiles(two, {
        "cgroup.controllers": "",
        "cpu.stat": `usage_usec ${seconds}000000\n`,
        "memory.current": `${used + 1 + cached}\n`,
        "memory.stat": `active_file 1\ninactive_file ${cached}\n`,
        "io.stat": lines((disk, read, write) => `${disk} rbytes=${read} wbytes=${write} dbytes=1\n`),
      });
      const [diskRead, diskWrite] = [0, 1].map((side) => disks.reduce((sum, bytes) => sum + bytes[side], 0));
      for (const root of [one, two])
        expect(openCgroups(root).read("")).toMatchObject({
          cpuSeconds: expect.closeTo(seconds),
          memory: used + 1,
          diskRead,
          diskWrite,
        });
    });
  });

  test("a field may follow a space or a tab", () => {
    check(fc.nat(), fc.constantFrom(" ", "\t"), (rate, space) => {
      expect(field(`7:00${space}1\n7:0${space}${rate}\n`, "7:0")).toBe(rate);
    });
  });

  test("a machine's load leaves out idle, waiting and stolen time", () => {
    const proc = scratchFolder();
    check(fc.array(fc.nat(), { minLength: 10, maxLength: 10 }), fc.nat(), fc.nat(), (ticks, used, free) => {
      const meminfo = `MemTotal:   ${used + free} kB\nMemFree: 1 kB\nMemAvailable:   ${free} kB\n`;
      writeFiles(proc, { stat: `cpu  ${ticks.join(" ")}\ncpu0 1 1 1 1 1 1 1\n`, meminfo });
      const [user, nice, system, , , irq, softirq] = ticks;
      expect(readMachineLoad(proc)).toEqual({
        cpuSeconds: (user + nice + system + irq + softirq) / 100,
        memory: used * 1024,
      });
    });
  });

  test("a mount reads back, whatever its paths hold", () => {
    const path = fc.string({ unit: fc.constantFrom("a", "-", " ", "\t", "\n", "\\", "0") }).map((name) => `/${name}`);
    const escaped = (text) =>
      text.replace(/[ \t\n\\]/g, (letter) => `\\${letter.charCodeAt(0).toString(8).padStart(3, "0")}`);
    check(path, path, path, fc.constantFrom("", " shared:1 master:2"), (root, point, source, tags) => {
      const line = `36 35 0:52 ${escaped(root)} ${escaped(point)} rw${tags} - nfs4 ${escaped(source)} rw,hard\n`;
      expect(parseMounts(line)).toEqual([{ device: "0:52", root, point, type: "nfs4", source, options: "rw,hard" }]);
    });
  });
});
