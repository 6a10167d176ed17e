import { readSnapshot } from "../../cluster/snapshot-file.js";
import { visibleSettings } from "../../cluster/stored-settings.js";
import { withSettings } from "../../config/overlay.js";
import type { Contention } from "../../contention/slowdown.js";
import { settingSources } from "../../control/settings/sources.js";
import { liveStory, type Story } from "../../control/story.js";
import { explainService } from "../../planners/explain/service.js";
import { readHistory } from "../../store/history.js";
import type { Run } from "../command.js";
import { findService } from "../lookup.js";
import { withContention } from "../neighbours.js";
import { renderStory } from "../render/explain.js";
import { withController } from "../session.js";
import { printResult } from "../terminal.js";

/** The slowdowns that a service suffers or causes, and the nodes of its own on which they could go unseen. */
function concerning({ service, nodes }: Story, { slowdowns, window, unmeasured }: Contention): Contention {
  return {
    slowdowns: slowdowns.filter((each) => [each, ...each.by].some((party) => party.service === service)),
    window,
    unmeasured: nodes.flatMap(({ hostname, replicas }) =>
      replicas > 0 && unmeasured.includes(hostname) ? hostname : [],
    ),
  };
}

export const run: Run = async ({ settings, format, text }) => {
  const [name, file] = [text("service")!, text("snapshot")];
  const fromFile = (path: string): Story => {
    const saved = readSnapshot(path);
    const service = findService(saved.services, name);
    const sources = settingSources(service, undefined, settings);
    return { ...explainService(withSettings(saved, settings), service.name), settings: sources };
  };
  const story =
    file === undefined
      ? await withController(settings, { actor: "explain", access: "read" }, async ({ swarm, observer, store }) => {
          const { observation, contention } = await withContention(store, settings, observer.observe(settings));
          const service = findService(observation.snapshot.services, name);
          const live = liveStory(observation, await visibleSettings(swarm), settings, service.name);
          const { moves } = readHistory(store.database, { from: 0 });
          return {
            ...live,
            moves: moves.filter((move) => move.service === live.service).slice(-5),
            contention: concerning(live, contention),
          };
        })
      : fromFile(file);
  printResult(format, story, renderStory(story));
};
