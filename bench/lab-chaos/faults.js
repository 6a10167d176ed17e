import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../../test/support/lab.js";
import { MANAGERS, WORKERS } from "./stage.js";

/** Each fault strikes at `moment`, a write that swarmopt has just made, and returns once it has been lifted. */

const LONG = { timeoutMs: 90_000 };

const daemonAt = (stage, moment, random) =>
  moment?.actor.id.startsWith("daemon") ? moment.actor : stage.daemons[random.pick(MANAGERS)];

function stopDaemon(signal, beforeRestart) {
  return async (stage, moment, random, entry) => {
    const daemon = daemonAt(stage, moment, random);
    entry.actor = daemon.id;
    if (beforeRestart) stage.deserted.add(daemon.node);
    daemon.stop(signal);
    await daemon.ended;
    await beforeRestart?.(stage, entry);
    stage.deserted.delete(daemon.node);
    await stage.startDaemon(daemon.node);
  };
}

function takeover({ record }, { at, actor }) {
  const isRivals = (write) => write.at > at && write.actor !== actor && write.body.Name === "swarmopt-lease";
  return waitFor("another manager to take the lease", () => record.writes.some(isRivals), LONG);
}

/** A worker is away until Swarm has noticed, and a leader until another is elected. */
function outage(choose, begin, end) {
  return async (stage, moment, random, entry) => {
    const { lab, recorder, faulty } = stage;
    const n = choose(stage, moment, random);
    entry.node = lab.nodeId(n);
    const led = stage.leader() === n;
    const isNoticed = () =>
      led
        ? ![n, undefined].includes(stage.leader())
        : recorder.latest.nodes.some(({ id, state }) => id === entry.node && state === "down");
    faulty.add(n);
    await begin(stage, n);
    // Half of the workers' outages are too short for Swarm to notice.
    await (led || random.next() < 0.5 ? waitFor("Swarm to notice", isNoticed, LONG) : sleep(3000));
    await end(stage, n);
    await waitFor(
      `node${n} to be back`,
      async () => {
        if (MANAGERS.includes(n)) await lab.api(n, "GET", "/nodes");
        return (await lab.api(stage.manager(), "GET", `/nodes/${entry.node}`)).Status.State === "ready";
      },
      LONG,
    );
    faulty.delete(n);
  };
}

const leader = (stage) => stage.leader() ?? 1;

/** For choice, the source or the target of the move in hand. */
function worker({ record, lab }, _, random) {
  const lease = JSON.stringify(record.writes.findLast(({ body }) => body.Name === "swarmopt-lease") ?? "");
  const involved = WORKERS.filter((n) => lease.includes(lab.nodeId(n)));
  return random.pick(involved.length > 0 ? involved : WORKERS);
}

const power = [
  ({ lab }, n) => lab.kill(n),
  async (stage, n) => {
    await stage.lab.start(n);
    await stage.boot(n);
  },
];
const link = [({ lab }, n) => lab.cut(n), ({ lab }, n) => lab.heal(n)];

export const FAULTS = {
  "kill -9 daemon": stopDaemon("SIGKILL"),
  "kill -9 daemon for good": stopDaemon("SIGKILL", takeover),
  "SIGTERM daemon": stopDaemon("SIGTERM"),
  "kill leader": outage(leader, ...power),
  "kill worker": outage(worker, ...power),
  "cut leader": outage(leader, ...link),
  "cut worker": outage(worker, ...link),
};

export function inflict(stage, kind, random, patience) {
  const isForGood = kind.endsWith("for good");
  // Only a move that has been steered is sure to leave a standby something to repair.
  const step = isForGood ? "steer" : random.pick(["pause", "steer", "steer", "steer", "restore"]);
  const suits = ({ step: reached, actor }) =>
    reached === step &&
    (!kind.includes("daemon") || actor.id.startsWith("daemon")) &&
    !(isForGood && stage.hasCommandOn(actor.node));
  return stage.ambush(suits, patience, (moment) =>
    stage.fault({ kind, step: moment?.step }, (entry) => FAULTS[kind](stage, moment, random, entry)),
  );
}
