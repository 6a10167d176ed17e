import { printable } from "../base/text.js";

/** Who sent a span, as far as it says. It is stored as one string, and mapped to a service only when read. */
export type Sender = {
  name: string;
  /** `service.namespace`, or the stack. */
  namespace: string;
  /** The Swarm service, where an attribute names it. */
  service: string;
};

export const NAME_LENGTH = 128;
export const UNNAMED = "(unnamed)";
/** Stands for every name past the limit on names. */
export const OVERFLOW = "(too many names)";

const SERVICE_KEYS = [
  "swarmopt.service",
  "com.docker.swarm.service.name",
  "container.label.com.docker.swarm.service.name",
];
const NAMESPACE_KEYS = [
  "com.docker.stack.namespace",
  "container.label.com.docker.stack.namespace",
  "service.namespace",
];
const PEER_KEYS = ["peer.service", "service.peer.name"];
const ADDRESS_KEYS = ["server.address", "net.peer.name", "peer.hostname"];
const PATH_KEYS = ["url.path", "http.target", "http.path", "http.route"];

/** The only attributes that are ever read. */
export const RESOURCE_KEYS = new Set([...SERVICE_KEYS, ...NAMESPACE_KEYS, "service.name", "container.name"]);
export const SPAN_KEYS = new Set([...PEER_KEYS, ...ADDRESS_KEYS, ...PATH_KEYS]);

export type Attributes = Readonly<Record<string, unknown>>;

function firstOf(attributes: Attributes, keys: readonly string[]): string | undefined {
  for (const key of keys) {
    const value = attributes[key];
    if (typeof value === "string" && value !== "") return value;
  }
  return undefined;
}

const clean = (text = ""): string => printable(text.slice(0, NAME_LENGTH).trim());

/** Swarm calls a container SERVICE.SLOT.TASK, or SERVICE.NODE.TASK. */
const TASK_CONTAINER = /^\/?([\w-]{1,128})\.(?:\d+|[a-z0-9]{25})\.[a-z0-9]{25}$/;

export function senderKey(name: string | undefined, attributes: Attributes = {}): string {
  const container = firstOf(attributes, ["container.name"]);
  const service = firstOf(attributes, SERVICE_KEYS) ?? (container && TASK_CONTAINER.exec(container)?.[1]);
  const namespace = firstOf(attributes, NAMESPACE_KEYS);
  const plain = clean(name ?? firstOf(attributes, ["service.name"])) || UNNAMED;
  return service || namespace ? `${plain}\t${clean(namespace)}\t${clean(service)}` : plain;
}

export function senderOf(key: string): Sender {
  const [name = "", namespace = "", service = ""] = key.split("\t");
  return { name, namespace, service };
}

/** The sender that two keys describe between them, unless they disagree. A part of a span may leave anything out. */
export function commonSender(a: string, b: string): string | undefined {
  if (a === b) return a;
  const [first, second] = [a, b].map((key) => (key.startsWith(UNNAMED) ? key.slice(UNNAMED.length) : key).split("\t"));
  const pairs = [0, 1, 2].map((index): [string, string] => [first![index] ?? "", second![index] ?? ""]);
  if (pairs.some(([one, other]) => one !== "" && other !== "" && one !== other)) return undefined;
  const [name, namespace, service] = pairs.map(([one, other]) => one || other);
  return namespace || service ? `${name || UNNAMED}\t${namespace}\t${service}` : name;
}

/** Case and separators differ from one convention to the next: CartService, cart-service, cart_service. */
export const folded = (name: string): string => name.toLowerCase().replace(/[\s_./:-]/g, "");

/** How a sender is shown, and how the config names it. */
export function displayName({ name, namespace }: Sender): string {
  return namespace === "" ? name : `${namespace}/${name}`;
}

/** A host name without dots is a service's name in Swarm's DNS; addresses and outside hosts are not. */
const SERVICE_HOST = /^(?:tasks\.)?(?!localhost\b)([a-z][\w-]*)(?::\d+)?$/i;

export function peerKey(name: string | undefined, attributes: Attributes): string | undefined {
  const peer =
    name ?? firstOf(attributes, PEER_KEYS) ?? SERVICE_HOST.exec(firstOf(attributes, ADDRESS_KEYS) ?? "")?.[1];
  return clean(peer) || undefined;
}

export function pathOf(attributes: Attributes): string | undefined {
  return firstOf(attributes, PATH_KEYS);
}
