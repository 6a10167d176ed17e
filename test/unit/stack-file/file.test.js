import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import {
  matchStack,
  overrideFile,
  parseStackFile,
  readStackFile,
  saveStackFile,
} from "../../../src/stack-file/index.js";

const OLD = "services: {web: {}}\n";
const NEW = Buffer.from("services: {web: {image: x}}\n");

function stackOnDisk() {
  const folder = fs.mkdtempSync(join(tmpdir(), "stack-file-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const path = join(folder, "stack.yml");
  fs.writeFileSync(path, OLD);
  return { folder, path };
}

test("saving through a symlink keeps the link, the mode and the owner", async () => {
  const { folder, path } = stackOnDisk();
  const link = join(folder, "link.yml");
  fs.symlinkSync("stack.yml", link);
  fs.chmodSync(path, 0o660);
  if (process.getuid() === 0) fs.chownSync(path, 1234, 1234);
  const { mode, uid, gid } = fs.statSync(path);
  await saveStackFile(readStackFile(link), NEW);
  expect(fs.readFileSync(path)).toEqual(NEW);
  expect(fs.lstatSync(link).isSymbolicLink()).toBe(true);
  expect(fs.statSync(path)).toMatchObject({ mode, uid, gid });
});

test("an edit that someone made meanwhile is not lost, and no draft is left", async () => {
  const { folder, path } = stackOnDisk();
  const file = readStackFile(path);
  fs.appendFileSync(path, "# mine\n");
  await expect(saveStackFile(file, NEW)).rejects.toThrow(/changed by something else/);
  expect(fs.readFileSync(path, "utf8")).toBe(`${OLD}# mine\n`);
  expect(fs.readdirSync(folder)).toEqual(["stack.yml"]);
});

test("a hard link, a folder and a missing file are refused", async () => {
  const { folder, path } = stackOnDisk();
  fs.linkSync(path, join(folder, "twin.yml"));
  await expect(saveStackFile(readStackFile(path), NEW)).rejects.toThrow(/hard links/);
  expect(() => readStackFile(folder)).toThrow(/not a regular file/);
  expect(() => readStackFile(`${path}.gone`)).toThrow(/no such file/);
});

test.each([
  ['version: "3.10"\n', "3.10"],
  ["version: '3'\n", "3"],
  ["", undefined],
])("the override repeats the version of %j, and its keys stay strings", (head, version) => {
  const wanted = new Map(["no", "010", "a.b"].map((key) => [key, { cpuReservation: 1, memoryLimit: 1000 }]));
  const text = overrideFile(wanted, parseStackFile(Buffer.from(head + OLD), "stack.yml"));
  const service = { deploy: { resources: { limits: { memory: "1000" }, reservations: { cpus: "1" } } } };
  expect(parse(text, { version: "1.1" })).toEqual({
    version,
    services: { no: service, "010": service, "a.b": service },
  });
});

test("a file is matched to the one stack that has most of its services", () => {
  const file = { path: "stack.yml", keys: ["web", "job_runner", "db"] };
  const stackOf = (stack, ...keys) => keys.map((key) => ({ name: `${stack}_${key}`, stack }));
  const [shop, blog] = [stackOf("my_shop", "job_runner", "db"), stackOf("blog", "db", "ghost")];
  expect(matchStack(file, [...blog, ...shop, { name: "web" }])).toEqual({
    stack: "my_shop",
    keys: new Map([
      ["my_shop_job_runner", "job_runner"],
      ["my_shop_db", "db"],
    ]),
  });
  expect(matchStack(file, [shop[1]]).stack).toBe("my_shop");
  expect(() => matchStack(file, [...shop, ...stackOf("test", "web", "db")])).toThrow(/with my_shop, test\./);
  expect(() => matchStack(file, [...blog, ...stackOf("mail", "smtp")])).toThrow(/unclear which stack/);
  expect(() => matchStack(file, stackOf("mail", "smtp"))).toThrow(/None of the services/);
});
