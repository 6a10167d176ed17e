import type { Run } from "../command.js";
import { keepData } from "../data/keep.js";
import { listData } from "../data/list.js";
import { pruneData } from "../data/prune.js";
import { releaseData } from "../data/release.js";
import { ACTIONS } from "../data/select.js";
import { withController } from "../session.js";
import { stopSignal } from "../signals.js";
import { note } from "../terminal.js";

const WORK = { list: listData, keep: keepData, release: releaseData, prune: pruneData };

export const run: Run = ({ settings, format, text, texts, has }) => {
  const words = [...[text("action") ?? []].flat(), ...texts("names")];
  const named = ACTIONS.find((each) => each === words[0]?.toLowerCase());
  const action = named ?? "list";
  const [isDryRun, isAgreed] = [has("dry-run"), has("yes")];
  const access = action === "list" || isDryRun ? "read" : "write";
  const signal = stopSignal(() => note("Ending safely. Press Ctrl-C again to quit at once."));
  return withController(settings, { actor: `data ${action}`, access, signal }, (controller) =>
    WORK[action](controller, { names: words.slice(named ? 1 : 0), format, isDryRun, isAgreed }),
  );
};
