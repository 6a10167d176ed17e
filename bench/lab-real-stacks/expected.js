/** The databases, caches, brokers and quorum members of each stack: model-labelled from the files, not by the product. */
const HOLD_STATE = {
  "atsea-shop": /^database$/,
  "dogvscat-proxy": /^consul$/,
  etcd: /^etcd$/,
  "osparc-aws-override": /^(postgres|rabbit)$/,
  promstack: /^(prometheus-server|pushgateway)$/,
  "social-network": /(redis|memcached|mongodb|cassandra)$/,
  swarmprom: /^(prometheus|alertmanager)$/,
  swarmstack: /^(prometheus|alertmanagerB?|pushgateway)$/,
  "traefik-consul": /^consul-/,
  "voting-app": /^(db|redis)$/,
};

/** The services, by their names on the swarm, that hold state or publish a port on their node. */
export function mustStay({ name: stack, services }) {
  return Object.entries(services)
    .filter(([name, service]) => HOLD_STATE[stack]?.test(name) || service?.ports?.some((port) => port.mode === "host"))
    .map(([name]) => `${stack}_${name}`);
}

export const mustMove = ({ name }) => (name === "voting-app" ? [`${name}_vote`, `${name}_worker`] : []);
