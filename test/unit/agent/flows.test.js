import { mkdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseConnections } from "../../../src/agent/conntrack.js";
import { FlowMeter } from "../../../src/agent/flow-meter.js";
import { silentLog } from "../../../src/base/log.js";
import { scratch } from "../../support/cli.js";

function line(caller, callee, port, bytes) {
  const count = bytes === undefined ? "" : ` packets=3 bytes=${bytes}`;
  const [out, back] = [
    `src=${caller} dst=${callee} sport=${port} dport=80`,
    `src=${callee} dst=${caller} sport=80 dport=${port}`,
  ];
  return `ipv4     2 tcp      6 431999 ESTABLISHED ${out}${count} ${back}${count} [ASSURED] mark=0 zone=0 use=2\n`;
}

function meterOn(accounting = "refused") {
  const { folder, write } = scratch();
  mkdirSync(join(folder, "net"));
  const meter = new FlowMeter(silentLog, async () => accounting);
  const read = (table) => {
    if (table !== undefined) write("net/nf_conntrack", table);
    return meter.measure([{ taskId: "t", service: "web", addresses: ["net/10.0.1.5"], process: folder }]);
  };
  return { meter, read };
}

test("only new bytes of outgoing overlay connections count", async () => {
  const { read } = meterOn("was on");
  const others = line("10.0.1.9", "10.0.1.5", 7, 999) + line("172.18.0.2", "192.0.2.1", 8, 999);
  const to = (port, bytes) => line("10.0.1.5", "10.0.1.2", port, bytes);
  expect(await read(to(1, 100) + to(2, 500))).toEqual([]);
  expect(await read(to(1, 150) + to(2, 7) + to(3, 20) + others)).toEqual([
    { service: "web", peer: "net/10.0.1.2", bytes: 154 },
  ]);
});

test("a task's first turn counts, if counting began with the agent", async () => {
  const { read } = meterOn("switched on");
  const table = line("10.0.1.5", "10.0.1.2", 1) + line("10.0.1.5", "10.0.1.2", 2, 30);
  expect(await read(table)).toEqual([{ service: "web", peer: "net/10.0.1.2", bytes: 60 }]);
  expect(await read(table)).toEqual([]);
});

test("it says why it cannot count", async () => {
  const { meter, read } = meterOn();
  await read();
  expect(meter.fault).toMatch(/nf_conntrack cannot be read.*NET_ADMIN/);
  await read(line("10.0.1.5", "10.0.1.2", 1));
  expect(meter.fault).toMatch(/may not turn on byte counts/);
  await read(line("10.0.1.5", "10.0.1.2", 1, 5));
  expect(meter.fault).toBeUndefined();
});

test("a table cut off anywhere gives just its whole lines", () => {
  const entry = fc.tuple(fc.ipV4(), fc.ipV4(), fc.nat(65_535), fc.nat());
  fc.assert(
    fc.property(fc.array(entry), fc.nat(), (entries, cut) => {
      const whole = entries.map((fields) => line(...fields)).join("");
      const table = whole.slice(0, cut % (whole.length + 1));
      const expected = entries
        .slice(0, table.split("\n").length - 1)
        .map(([caller, callee, , bytes]) => ({ caller, callee, bytes: 2 * bytes }));
      expect([...parseConnections(table)]).toMatchObject(expected);
    }),
    { seed: 1 },
  );
});

test("IPv6 addresses are spelled as Docker spells them", () => {
  const [connection] = parseConnections(line("fd00:0000:0000:0000:0000:0000:0000:0005", "10.0.0.1", 1, 1));
  expect(connection.caller).toBe("fd00::5");
});
