import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Turns a public stack file into one that the lab can run, keeping all that decides where a task may go. */

const STACK_MEBIBYTES = 1200;
const MOST_TASK_MEBIBYTES = 200;

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object ?? {}).map(([key, value]) => [key, change(value ?? {}, key)]));

/** A value for each variable that has no default. */
export function variablesOf(text) {
  return Object.fromEntries([...text.matchAll(/\$\{(\w+)(?::?\?[^}]*)?\}/g)].map(([, name]) => [name, "stand-in"]));
}

function replicasOf({ deploy }) {
  if (deploy?.mode === "global") return 0;
  return Number(/\d+(?=\}?$)/.exec(String(deploy?.replicas ?? 1))[0]);
}

/** A bind's source becomes an empty folder under `folder`, since lab nodes share this machine's files. */
function presentMount(mount, folder) {
  const present = (source) => {
    // Each node has a /run of its own.
    if (!/^[./]/.test(source) || source.startsWith("/var/run")) return source;
    mkdirSync(join(folder, source), { recursive: true });
    return join(folder, source);
  };
  if (typeof mount === "string") return mount.replace(/^[^:]+(?=:)/, present);
  return mount.type === "bind" ? { ...mount, source: present(mount.source) } : mount;
}

function volumeTargets({ volumes = [] }) {
  return volumes.flatMap((mount) => {
    if (typeof mount !== "string") return mount.type === "volume" && !mount.read_only ? mount.target : [];
    const [source, target, mode] = mount.split(":");
    return /^[./]/.test(source) || target === undefined || mode === "ro" ? [] : target;
  });
}

function standInService({ entrypoint: _entrypoint, ...service }, name, { folder, mebibytes, writing }) {
  // dd keeps its buffer for as long as nobody reads the pipe.
  const hold = replicasOf(service) > 0 ? `dd if=/dev/zero bs=${mebibytes}M count=1 | ` : "";
  const writes = volumeTargets(service).map((target) => `date +%s >>${target}/written;`);
  const work = writing ? `while :; do ${writes.join(" ")} sleep 1 & wait; done` : `${hold}sleep 1d & wait`;
  const { reservations } = service.deploy?.resources ?? {};
  return {
    ...service,
    // An override file names no images.
    image: (service.image ?? name).replace(/\$\{\w+\}/g, "stand-in"),
    command: ["sh", "-c", `trap 'exit 0' TERM; ${work}`],
    ...(writing && { env_file: undefined, user: undefined }),
    healthcheck: service.healthcheck && { test: ["CMD", "true"], interval: "2s" },
    volumes: service.volumes?.map((mount) => presentMount(mount, folder)),
    // Ingress ports and virtual IPs need IPVS.
    ports: service.ports?.filter((port) => port.mode === "host"),
    deploy: { ...service.deploy, endpoint_mode: "dnsrr", resources: { reservations } },
  };
}

/** With `writing`, each task writes to its volumes, and holds no memory. */
export function withStandIns(stack, folder, { writing = false } = {}) {
  const file = join(folder, "stand-in.txt");
  writeFileSync(file, "stand-in");
  const tasks = Object.values(stack.services).reduce((total, service) => total + replicasOf(service), 0);
  const mebibytes = Math.min(MOST_TASK_MEBIBYTES, Math.floor(STACK_MEBIBYTES / tasks));
  return {
    version: "3.9",
    services: mapValues(stack.services, (service, name) =>
      standInService(service, name, { folder, mebibytes, writing }),
    ),
    networks: mapValues(stack.networks, () => ({})),
    // The lab has no NFS server, so such a volume is a local one here.
    volumes: mapValues(stack.volumes, ({ driver }) => ({ driver })),
    configs: mapValues(stack.configs, () => ({ file })),
    secrets: mapValues(stack.secrets, () => ({ file })),
  };
}

/** The node labels that the services' constraints ask for, as `key=value`. */
export function wantedLabels(services) {
  return services
    .flatMap(({ deploy }) => deploy?.placement?.constraints ?? [])
    .flatMap((constraint) => /^node\.labels\.(\S+?)\s*==\s*(.+)$/i.exec(constraint)?.slice(1).join("=") ?? []);
}
