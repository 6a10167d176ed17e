import { IMAGE } from "../../test/support/lab.js";

export const POSTGRES = "/usr/lib/postgresql/15/bin";

/** A process that holds so many MiB: dd fills its buffer, and then waits on a pipe that nobody reads. */
const hold = (mebibytes) => `mkfifo /pipe; sleep 1d </pipe & exec dd if=/dev/zero of=/pipe bs=${mebibytes}M`;

const AS_NOBODY = "/usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups";

/** The host's own Postgres, with its default settings, over the lab's image. `socket` is a folder for its socket. */
const postgres = (socket) => ({
  script: `mkdir -m 700 /data; chown 65534 /data; ${AS_NOBODY} ${POSTGRES}/initdb --no-sync --locale=C -U bench -D /data &&
    exec ${AS_NOBODY} ${POSTGRES}/postgres -D /data -k /socket -c listen_addresses=`,
  volumes: [
    "/usr:/usr:ro",
    "/usr/lib:/lib:ro",
    "/usr/lib64:/lib64:ro",
    "/etc/passwd:/etc/passwd:ro",
    `${socket}:/socket`,
  ],
});

/** `limits` are those that it has before it is sized. */
export const servicesOf = (socket) => ({
  startup: { script: `dd if=/dev/zero of=/dev/null bs=300M count=1 && { ${hold(40)}; }` },
  cache: {
    script: `dd if=/dev/zero of=/file bs=1M count=300 && { while sleep 3; do cat /file >/dev/null; done & ${hold(20)}; }`,
  },
  throttled: { script: `while :; do :; done & ${hold(30)}`, limits: { cpus: "0.1" } },
  killed: { script: hold(150), limits: { memory: "64M" } },
  leak: { script: `while sleep 0.3; do head -c 1m /dev/zero | tr '\\0' x; echo; done | sort` },
  postgres: postgres(socket),
});

/** A stack file's content. `resourcesOf(key, limits)` gives each service's resources. */
export function stackOf(socket, resourcesOf) {
  const services = Object.entries(servicesOf(socket)).map(([key, { script, volumes, limits }]) => {
    const deploy = {
      placement: { constraints: ["node.role == worker"] },
      restart_policy: { delay: "3s" },
      resources: resourcesOf(key, limits),
    };
    return [
      key,
      { image: IMAGE, command: ["sh", "-c", script], volumes, networks: ["host"], stop_grace_period: "0s", deploy },
    ];
  });
  // The node's own network needs no overlay, and nothing here listens on it.
  return { version: "3.8", services: Object.fromEntries(services), networks: { host: { external: true } } };
}
