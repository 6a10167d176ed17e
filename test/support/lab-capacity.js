import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Fleet } from "./fleet.js";
import { IMAGE, startLab, waitFor } from "./lab.js";

/** A lab on which nodes are switched off, to hold `capacity` to what Swarm then does. */
export async function startOutageLab(options) {
  const lab = await startLab(options);
  const fleet = new Fleet(lab);
  const settings = { agent: { interval: "1s" }, load: { window: "10s", minHistory: "2s", staleAfter: "10s" } };
  writeFileSync(fleet.config, JSON.stringify({ dataDir: lab.dataDir, ...settings }));
  const stop = async () => {
    await fleet.stop();
    await lab.down();
  };
  const nodeSize = async () => (await lab.api(1, "GET", `/nodes/${lab.nodeId(1)}`)).Description.Resources;
  // With the default of 5 s, Swarm takes a quarter of a minute to notice that a node is off.
  const size = await lab
    .docker(1, "swarm", "update", "--dispatcher-heartbeat", "1s")
    .then(nodeSize)
    .catch((error) => stop().then(() => Promise.reject(error)));

  /** `cpu` and `memory` are the shares of a node that each replica reserves. Without `replicas` it is global. */
  function create(Name, { replicas, cpu = 0, memory = 0, port, constraints, maxReplicas, spread, volume, restart }) {
    return lab.api(1, "POST", "/services/create", {
      Name,
      Mode: replicas === undefined ? { Global: {} } : { Replicated: { Replicas: replicas } },
      EndpointSpec: port && { Ports: [{ PublishedPort: port, TargetPort: 80, PublishMode: "host" }] },
      TaskTemplate: {
        ContainerSpec: {
          Image: IMAGE,
          Command: ["sleep", "1d"],
          StopSignal: "SIGKILL",
          Mounts: volume && [{ Type: "volume", Source: volume, Target: "/data" }],
        },
        Resources: {
          Reservations: {
            NanoCPUs: Math.floor(cpu * size.NanoCPUs),
            MemoryBytes: Math.floor(memory * size.MemoryBytes),
          },
        },
        RestartPolicy: { Condition: restart ?? "any", Delay: 1e8 },
        Placement: {
          Constraints: constraints,
          MaxReplicas: maxReplicas,
          Preferences: spread && [{ Spread: { SpreadDescriptor: spread } }],
        },
      },
    });
  }

  /** By service: how many tasks run and how many Swarm has found no node for, once that has stood for a second. */
  async function settled(off = []) {
    const read = async () => {
      const [services, tasks] = await Promise.all([lab.api(1, "GET", "/services"), lab.api(1, "GET", "/tasks")]);
      const wanted = tasks.filter(({ DesiredState }) => ["running", "ready"].includes(DesiredState));
      const isRunning = (task) => task.Status.State === "running" && !off.includes(lab.nodeNumber(task.NodeID));
      const isPending = ({ Status }) => Status.State === "pending" && /no suitable node/.test(Status.Err ?? "");
      if (!wanted.every((task) => isRunning(task) || isPending(task))) return undefined;
      return services.map(({ ID, Spec }) => {
        const own = wanted.filter((task) => task.ServiceID === ID);
        return [Spec.Name, { running: own.filter(isRunning).length, pending: own.filter(isPending).length }];
      });
    };
    return waitFor("the tasks to settle", async () => {
      const first = await read();
      if (!first) return undefined;
      await sleep(1000);
      return JSON.stringify(first) === JSON.stringify(await read()) && Object.fromEntries(first);
    });
  }

  async function capacity(...args) {
    const { code, stdout, stderr } = await fleet.run(1, "capacity", "--format", "json", ...args);
    if (code !== 0) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  const setAvailability = (availability, ...numbers) =>
    Promise.all(numbers.map((n) => lab.docker(1, "node", "update", "--availability", availability, `node${n}`)));

  async function switchOff(...numbers) {
    await Promise.all(numbers.map(lab.kill));
    return settled(numbers);
  }

  /** Removes every service, and switches these nodes on again. */
  async function reset(...numbers) {
    for (const { ID } of await lab.api(1, "GET", "/services")) await lab.api(1, "DELETE", `/services/${ID}`);
    await Promise.all(numbers.map(lab.start));
    await setAvailability("active", ...lab.numbers);
    await waitFor("an empty swarm with every node ready", async () => {
      const [nodes, tasks] = await Promise.all([lab.api(1, "GET", "/nodes"), lab.api(1, "GET", "/tasks")]);
      return nodes.every(({ Status }) => Status.State === "ready") && tasks.length === 0;
    });
  }

  return { lab, fleet, create, settled, capacity, setAvailability, switchOff, reset, stop };
}
