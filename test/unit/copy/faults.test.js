import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, readdirSync, writeFileSync } from "node:fs";
import { connect as dial, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as dialTls } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { Link, presharedKey, TLS_OPTIONS } from "../../../src/job/copy/link.js";
import { PROTOCOL } from "../../../src/job/copy/messages.js";
import { startReceiver } from "../../../src/job/copy/receiver.js";
import { connectSender } from "../../../src/job/copy/sender.js";
import { HAS_ATTR, IS_ROOT, shell, treeDifferences } from "../../support/trees.js";
import { connect, listen, makeFolders } from "./session.js";

async function expectBothFail(pass, receiver, message) {
  await expect(pass).rejects.toThrow(message);
  await expect(receiver.sealed).rejects.toThrow(message);
}

const FLIP = "printf X | dd of=large bs=1 seek=300000 conv=notrunc status=none; touch -r ../source/large large";

test.each([
  [FLIP, "large on the target differs from the source in its content."],
  ["chmod 600 small", "small on the target differs from the source in its size, owner, mode or time."],
  ["rm small", "small on the target is missing."],
  ["touch stray", "stray on the target is not on the source."],
  ...(HAS_ATTR ? [["setfattr -n user.x small", "small on the target differs from the source in its extended"]] : []),
])("verification fires after %s", async (damage, message) => {
  const folders = makeFolders();
  shell(folders.source, "seq 99999 > large; echo x > small; chmod 644 small");
  const { sender, receiver } = await connect(folders);
  await sender.pass();
  shell(folders.target, damage);
  await expectBothFail(
    sender.pass({ last: true }),
    receiver,
    `The copy failed its check: ${folders.target}/${message}`,
  );
});

test("the last pass fails if something still writes", async () => {
  const folders = makeFolders();
  const { sender, receiver } = await connect(folders);
  const write = () => appendFileSync(join(folders.source, "log"), "line\n");
  write();
  const writing = setInterval(write, 1);
  onTestFinished(() => clearInterval(writing));
  await expectBothFail(sender.pass({ last: true }), receiver, `${folders.source}/log changed on the source during`);
});

test.skipIf(IS_ROOT).each(["echo x > secret", "mkdir secret"])(
  "what cannot be read fails the copy: %s",
  async (make) => {
    const folders = makeFolders();
    shell(folders.source, `${make}; chmod 0 secret`);
    const { sender, receiver } = await connect(folders);
    await expectBothFail(
      sender.pass(),
      receiver,
      `Cannot read ${folders.source}/secret on the source: permission denied.`,
    );
  },
);

test.for([100_000, 900_000])("a full disk is named, with a file of %i bytes", async (size, { skip }) => {
  const folders = makeFolders();
  const isMounted = shell(folders.root, "mount -t tmpfs -o size=64k none target 2>/dev/null && echo yes || true");
  if (!isMounted) skip("mounting needs root");
  onTestFinished(() => shell(folders.root, "umount -l target"));
  shell(folders.source, "echo x > a");
  writeFileSync(join(folders.source, "é b"), randomBytes(size));
  const { sender, receiver } = await connect(folders);
  await expectBothFail(
    sender.pass(),
    receiver,
    `Cannot write ${folders.target}/é b on the target: no space left on device.`,
  );
});

test("a client without the key changes nothing, and the session goes on", async () => {
  const { source, target } = makeFolders();
  shell(source, "echo x > a");
  const { receiver, address } = await listen(target);
  const stranger = connectSender({ ...address, key: randomBytes(32), folders: [source] });
  await expect(stranger).rejects.toThrow("it does not have the same key.");
  await once(dialTls({ ...address, key: undefined, rejectUnauthorized: false }), "error");
  await once(
    dial(address)
      .end("GET / HTTP/1.0\r\n\r\n")
      .resume()
      .on("error", () => {}),
    "close",
  );
  expect(readdirSync(target)).toEqual([]);

  const sender = await connectSender({ ...address, folders: [source] });
  await Promise.all([sender.pass({ last: true }), receiver.sealed]);
  expect(treeDifferences(source, target)).toEqual([]);
});

const ATTRIBUTES = [`420 ${process.getuid()} ${process.getgid()} 0 0 0`, "0", []];
const LINK_OUT = [["make", "0/out", "2", ATTRIBUTES, "../outside", 0], ["settle"]];

test.each([
  ["a path that climbs", [["folder", "0/../outside/x"]]],
  ["a path through a link", [...LINK_OUT, ["make", "0/out/x", "0", ATTRIBUTES, "", 0]]],
  ["a hard link to outside", [...LINK_OUT, ["link", "0/x", "0/out/kept"]]],
  ["a patch of a link", [...LINK_OUT, ["open", "0/out", "patch"]]],
])("the receiver refuses %s", async (_, steps) => {
  const { target, outside } = makeFolders();
  shell(outside, "echo x > kept");
  const { receiver, address } = await listen(target);
  const pskCallback = () => ({ psk: presharedKey(address.key), identity: "test" });
  const socket = dialTls({ ...TLS_OPTIONS, host: address.host, port: address.port, pskCallback });
  await once(socket, "secureConnect");
  const link = new Link(socket, "target");
  link.send({ type: "hello", protocol: PROTOCOL, folders: 1, secret: "00".repeat(16) });
  link.send({ type: "steps", steps: [...steps, ["settle"]] });
  await expect(receiver.sealed).rejects.toThrow(/^Cannot write /);
  expect(shell(outside, "find . -mindepth 1 -printf '%p %n'")).toBe("./kept 1");
});

test("a quiet link is kept, and one that drops everything is given up within 20 s", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const { source, target } = makeFolders();
  const { receiver, address } = await listen(target);
  let isCut = false;
  let forwarded = 0;
  const relay = createServer((near) => {
    const far = dial(address);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("data", (data) => isCut || to.write(data, () => forwarded++)).on("error", () => {});
      onTestFinished(() => from.destroy());
    }
  }).listen(0, "127.0.0.1");
  onTestFinished(() => relay.close());
  await once(relay, "listening");
  const sender = await connectSender({ ...address, port: relay.address().port, folders: [source] });
  for (let second = 0; second < 30; second++) {
    const before = forwarded;
    vi.advanceTimersByTime(1000);
    while (forwarded === before) await sleep(1);
  }
  await sender.pass();

  isCut = true;
  await sleep(20);
  const pass = sender.pass();
  vi.advanceTimersByTime(20_000);
  await expect(pass).rejects.toThrow("The link to the target was cut: nothing arrived for 20 s.");
  await expect(receiver.sealed).rejects.toThrow("The link to the source was cut: nothing arrived for 20 s.");
});

test("either side that is closed tells the other", async () => {
  const first = await connect(makeFolders());
  first.sender.close();
  await expect(first.receiver.sealed).rejects.toThrow("The source ended the copy before it was complete.");
  const second = await connect(makeFolders());
  second.receiver.close();
  await expectBothFail(second.sender.pass(), second.receiver, "The target ended the copy before it was complete.");
});

test("a target that is not empty, or has another number of folders, is refused", async () => {
  const { source, target, outside } = makeFolders();
  shell(outside, "touch a");
  const refused = startReceiver({ port: 0, key: randomBytes(32), folders: [outside] });
  await expect(refused).rejects.toThrow(`Cannot copy into ${outside} on the target: it is not empty.`);
  await expect(connect({ source: [source, outside], target })).rejects.toThrow("have 2 and 1 folders");
});
