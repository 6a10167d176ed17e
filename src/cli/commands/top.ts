import { rest } from "../../base/rest.js";
import { measureOnce } from "../../agent/sampler.js";
import { UserError } from "../../base/errors.js";
import { nameList, safeJson, suggestion } from "../../base/text.js";
import { SECOND } from "../../base/units.js";
import { latestLoad } from "../../cluster/load-words.js";
import type { Controller } from "../../control/controller.js";
import { type UsageViews, usageViews } from "../../control/load/latest.js";
import { connectDocker } from "../../docker/client.js";
import { readLatestSamples } from "../../store/latest.js";
import { Store } from "../../store/store.js";
import type { Run } from "../command.js";
import { countFlag } from "../flag-values.js";
import { paragraphs, wrap } from "../render/table.js";
import { renderTop, selectRows } from "../render/top.js";
import { withController } from "../session.js";
import { stopSignal } from "../signals.js";
import { note, print, printResult } from "../terminal.js";

const VIEWS = ["nodes", "services", "tasks"] as const;
const REFRESH = 2 * SECOND;
const CLEAR_SCREEN = "\u001b[H\u001b[2J";

function viewNamed(name = "nodes"): keyof UsageViews {
  const view = VIEWS.find((known) => known === name.toLowerCase() || known === `${name.toLowerCase()}s`);
  if (view) return view;
  throw new UserError(`There is no view named ${name}.${suggestion(name, VIEWS) || " Use nodes, services or tasks."}`);
}

async function look({ swarm, store, settings }: Controller): Promise<UsageViews> {
  const state = await swarm.read();
  const recent = ({ database }: Store): ReturnType<typeof readLatestSamples> =>
    readLatestSamples(database, Date.now() - settings.load.staleAfter, Date.now());
  const [latest, facts] = [recent(store), store.nodeFacts()];
  if (latest.has(state.localNodeId)) return usageViews(state, latest, facts);
  const scratch = Store.inMemory();
  try {
    scratch.addReport(await measureOnce(await connectDocker(), settings.agent), Date.now());
    return usageViews(state, new Map([...latest, ...recent(scratch)]), new Map([...facts, ...scratch.nodeFacts()]));
  } finally {
    scratch.close();
  }
}

export const run: Run = ({ settings, format, text, has }) => {
  const view = viewNamed(text("view"));
  const selection = { sort: text("sort"), filter: text("filter"), limit: countFlag("limit", text("limit")) };
  const basis = wrap(latestLoad({ percentile: settings.load.percentile, seconds: settings.load.window / SECOND }));
  return withController(settings, { actor: "top", access: "read" }, async (controller) => {
    if (!has("watch")) {
      const views = await look(controller);
      const rows = selectRows(views[view], selection);
      printResult(format, { [view]: rows }, paragraphs(renderTop(view, rows), basis));
      const unmeasured = views.nodes.filter((node) => !node.usage).map((node) => node.name);
      if (unmeasured.length > 0) note(`No agent reports from ${nameList(unmeasured)}. See \`swarmopt doctor\`.`);
      return;
    }
    const signal = stopSignal();
    while (!signal.aborted && process.stdout.writable) {
      const rows = selectRows((await look(controller))[view], selection);
      if (format === "json") print([safeJson({ at: new Date(), [view]: rows })]);
      else if (process.stdout.isTTY) {
        process.stdout.write(CLEAR_SCREEN);
        print(paragraphs(basis, renderTop(view, rows)).slice(0, (process.stdout.rows || Infinity) - 1));
      } else print([...renderTop(view, rows), ""]);
      await rest(REFRESH, signal);
    }
  });
};
