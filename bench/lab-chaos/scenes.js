import { waitFor } from "../../test/support/lab.js";
import { isServing, servingIn } from "./check/history.js";
import { movable, Owner } from "./owner.js";
import { Stage } from "./stage.js";

/** Short scenes for three nodes. Each is played alike with a sound build and with a broken one. */

const STACKS = {
  // The health check keeps a replacement from serving for long enough that a gap shows between two samples.
  shop: { web: movable(2, { healthCheck: true }), api: movable(1) },
  pinned: { never: movable(1, { move: "never" }) },
};
/** The scene is over once nothing has changed for this long. A service that stays short is watched past the checker's 30 s. */
const [STILL, LONGEST_WAIT] = [1500, 35_000];

function hostsOf({ recorder: { latest }, lab }, name) {
  const { id } = latest.services.find(({ spec }) => spec.Name === name);
  return servingIn({ items: latest.tasks }, id).map(({ node }) => lab.nodeNumber(node));
}

/** From a node that runs the service to one that does not, and through neither end to `avoided`. */
function move(stage, name, avoided) {
  const hosts = hostsOf(stage, name);
  const from = hosts.find((n) => n !== avoided);
  const to = stage.lab.numbers.find((n) => !hosts.includes(n) && (n !== avoided || hosts.length > 1));
  return stage.command(1, "move", name, "--from", `node${from}`, "--to", `node${to}`);
}

/** `moves` is how many a sound build begins, so that a scene in which nothing happens cannot pass for a clean one. */
export const SCENES = {
  move: { moves: 1, play: (stage) => move(stage, "shop_web") },
  "user's changes": {
    moves: 1,
    play(stage, owner) {
      const [web] = owner.services;
      stage.intercept("pause", ({ id }) => owner.change("node", web, stage.lab.nodeNumber(id)));
      stage.intercept("steer", () => owner.change("release", web));
      return move(stage, "shop_web");
    },
  },
  "pinned service": { moves: 0, play: (stage) => move(stage, "pinned_never") },
  rival: {
    moves: 1,
    play(stage) {
      let paused;
      stage.intercept("pause", ({ id }) => void (paused = stage.lab.nodeNumber(id)));
      stage.intercept("steer", () => move(stage, "shop_api", paused));
      return move(stage, "shop_web", hostsOf(stage, "shop_api")[0]);
    },
  },
  pause: {
    moves: 0,
    async play(stage) {
      await stage.command(1, "pause");
      await move(stage, "shop_api");
    },
  },
  SIGTERM: {
    moves: 1,
    play(stage) {
      stage.intercept("steer", ({ actor }) =>
        stage.fault({ kind: "SIGTERM move", actor: actor.id }, () => actor.stop("SIGTERM")),
      );
      return move(stage, "shop_web");
    },
  },
  daemon: {
    moves: 0,
    async play(stage) {
      const { entry } = await stage.launch(1, ["daemon"], ["SWARMOPT_DAEMON_SCHEDULE=* * * * * *"]);
      await waitFor("a round", () => entry.end || /holding still|recommending|round failed/.test(entry.stderr));
    },
  },
};

function isStill({ record, recorder }, owner) {
  const changed = Math.max(...["tasks", "services", "nodes", "configs"].map((kind) => record[kind].at(-1).end));
  const wanted = recorder.latest.tasks.filter(({ desired }) => desired === "running" || desired === "ready");
  const replicas = owner.services.reduce((total, service) => total + service.replicas, 0);
  return wanted.length >= replicas && wanted.every(isServing) && Date.now() - changed > STILL;
}

async function clear(lab) {
  for (const kind of ["services", "configs"])
    for (const { ID } of await lab.api(1, "GET", `/${kind}`)) await lab.api(1, "DELETE", `/${kind}/${ID}`);
  for (const { ID, Version, Spec } of await lab.api(1, "GET", "/nodes")) {
    const spec = { ...Spec, Availability: "active", Labels: {} };
    await lab.api(1, "POST", `/nodes/${ID}/update?version=${Version.Index}`, spec);
  }
}

/** Gives the record of one scene, and leaves the lab empty for the next. `options` are those of a Stage. */
export async function playScene(lab, scene, options) {
  const stage = new Stage(lab, 0, options);
  const { record, recorder } = stage;
  const owner = new Owner(stage, undefined, STACKS);
  const over = new AbortController();
  let watching;
  try {
    await owner.deployAll();
    const isUp = ({ name, replicas }) => hostsOf(stage, name).length === replicas;
    await waitFor("the stacks", () => recorder.look().then(() => owner.services.every(isUp)));
    record.began = Date.now();
    watching = recorder.run(over.signal);
    await SCENES[scene].play(stage, owner);
    await waitFor("rest", () => isStill(stage, owner), { timeoutMs: LONGEST_WAIT }).catch(() => {});
    over.abort();
    await watching;
    await recorder.look();
    record.ended = Date.now();
  } finally {
    over.abort();
    await watching;
    await stage.stop();
  }
  await clear(lab);
  return record;
}
