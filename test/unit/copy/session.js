import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { startReceiver } from "../../../src/job/copy/receiver.js";
import { connectSender } from "../../../src/job/copy/sender.js";
import { removeTree } from "../../support/trees.js";

/** An empty source and target, and a folder beside them that the copier must leave alone. */
export function makeFolders(parent = tmpdir()) {
  const root = mkdtempSync(join(parent, "swarmopt-copy-"));
  onTestFinished(() => removeTree(root));
  const [source, target, outside] = ["source", "target", "outside"].map((name) => join(root, name));
  for (const folder of [source, target, outside]) mkdirSync(folder);
  return { root, source, target, outside };
}

export async function listen(...folders) {
  const key = randomBytes(32);
  const receiver = await startReceiver({ port: 0, key, folders });
  onTestFinished(async () => {
    receiver.close();
    await receiver.sealed.catch(() => {});
  });
  return { receiver, address: { host: "127.0.0.1", port: receiver.port, key } };
}

export async function connect({ source, target }, options = {}) {
  const { receiver, address } = await listen(...[target].flat());
  const sender = await connectSender({ ...address, folders: [source].flat(), ...options });
  const finish = async () => (await Promise.all([sender.pass({ last: true }), receiver.sealed]))[0];
  return { sender, receiver, finish };
}
