import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "node:tls";
import { type Address, parseAddress } from "../agent/channel.js";
import { SECOND } from "../base/units.js";
import { loadServerSecrets } from "../config/secrets.js";
import type { Settings } from "../config/settings.js";
import type { DockerClient } from "../docker/client.js";
import { readEngineFacts } from "../docker/local-engine.js";
import type { Store } from "../store/store.js";

const DEADLINE = 5 * SECOND;

/** Only the name on the certificate is read, and nothing is sent, so this needs no token and no trust. */
async function answers(address: Address): Promise<boolean> {
  const socket = connect({ ...address, rejectUnauthorized: false });
  try {
    await once(socket, "secureConnect", { signal: AbortSignal.timeout(DEADLINE) });
    return socket.getPeerCertificate().subject.CN === "swarmopt";
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

/** A daemon without secrets opens no port, and shows only by the samples that it keeps storing. */
async function isSampling(store: Store, nodeId: string, interval: number): Promise<boolean> {
  const latest = (): number => store.nodeFacts().get(nodeId)?.reportedAt ?? 0;
  const first = latest();
  const deadline = Math.min(first, Date.now()) + interval + 2 * SECOND;
  while (latest() === first && Date.now() < deadline) await sleep(200);
  return latest() !== first;
}

/** The managers on which a daemon runs, as far as this machine can tell. */
export async function findDaemons(client: DockerClient, store: Store, settings: Settings): Promise<string[]> {
  const { agent, secretsDir } = settings;
  const engine = await readEngineFacts(client);
  const addresses =
    agent.managers.length > 0
      ? agent.managers.map((manager) => parseAddress(manager, agent.port))
      : engine.managers.map((host) => ({ host, port: agent.port }));
  const found = await Promise.all(addresses.map(async (address) => ((await answers(address)) ? [address.host] : [])));
  if (found.flat().length > 0 || loadServerSecrets(secretsDir)) return found.flat();
  return (await isSampling(store, engine.nodeId, agent.interval)) ? [engine.hostname] : [];
}
