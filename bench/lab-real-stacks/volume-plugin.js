import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Installs a volume plugin of empty folders on every node, to stand in for one such as Portworx. Close it afterwards. */
export async function installVolumePlugin(lab, driver) {
  const socket = `${lab.directory}/${driver}.sock`;
  const server = createServer(async (request, response) => {
    const { Name } = (await json(request).catch(() => null)) ?? {};
    const Mountpoint = `${lab.directory}/${driver}/${Name}`;
    if (request.url === "/VolumeDriver.Create") mkdirSync(Mountpoint, { recursive: true });
    const isUnknown = request.url === "/VolumeDriver.Get" && !existsSync(Mountpoint);
    const answer = { Implements: ["VolumeDriver"], Mountpoint, Volume: { Name, Mountpoint } };
    response.end(JSON.stringify(isUnknown ? { Err: "no such volume" } : answer));
  });
  await once(server.listen(socket), "listening");
  for (const n of lab.numbers) {
    mkdirSync(`${lab.directory}/node${n}/etc/plugins`, { recursive: true });
    writeFileSync(`${lab.directory}/node${n}/etc/plugins/${driver}.spec`, `unix://${socket}`);
    // An engine lists such a plugin only once it has been used.
    await lab.docker(n, "volume", "create", "--driver", driver, `${driver}-first`);
  }
  return server.unref();
}
