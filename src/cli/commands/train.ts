import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { UserError } from "../../base/errors.js";
import { type ModelFile, modelPath, modelText } from "../../learning/model-file.js";
import { Store } from "../../store/store.js";
import { alphaRTrainer } from "../../training/alphar-trainer.js";
import { heatTrainer } from "../../training/heat/trainer.js";
import type { Trainer, Trial } from "../../training/job.js";
import { prepareModelFolder, saveModel } from "../../training/model-store.js";
import { rlTrainer } from "../../training/rl/trainer.js";
import type { Run } from "../command.js";
import { paragraphs, table, wrap } from "../render/table.js";
import { note, printResult } from "../terminal.js";

const TRAINERS: Record<string, Trainer> = { rl: rlTrainer, heat: heatTrainer, alphar: alphaRTrainer };
const SHIPPED_SEED = 1;

type TrainingReport = {
  model: string;
  /** Whether training on generated load gave the shipped weights, bit for bit. Null where they come from traces. */
  matchesShipped: boolean | null;
  notes: string[];
  trials: Trial[];
  won: boolean;
  /** The file that was written. */
  path: string | null;
};

function parseSeed(text = String(SHIPPED_SEED)): number {
  if (/^\d{1,9}$/.test(text.trim())) return Number(text);
  throw new UserError("--seed is not a whole number of at most nine digits. Give one, such as --seed 2.");
}

function isShipped(file: ModelFile): boolean {
  return modelText(JSON.parse(readFileSync(modelPath(file), "utf8")) as ModelFile) === modelText(file);
}

function verdict({ matchesShipped, trials, won, path }: TrainingReport): string {
  if (trials.length === 0 && matchesShipped === null) return "Nothing was changed.";
  if (trials.length === 0) return path === null ? "Dry run: nothing was written." : `Written to ${path}.`;
  if (!won) return "Not kept: it does not clearly beat the model in use on held-out load. Nothing was changed.";
  if (path === null) return "Dry run: it won on held-out load and would be kept, but nothing was written.";
  return `Kept: what won on held-out load is now in use. Delete ${path} to return to the shipped weights.`;
}

function render(outcome: TrainingReport): string[] {
  const { model, matchesShipped, notes, trials } = outcome;
  const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
  const rows = trials.map(({ network, measure, heldOut, cases, inUse, trained, won }) => [
    network,
    `${cases} ${heldOut === "history" ? "from history" : "generated"}`,
    measure,
    percent(inUse),
    percent(trained),
    won ? "new" : "in use",
  ]);
  const match = matchesShipped ? "reproduced the shipped weights exactly" : "gave other weights than the shipped ones";
  const start = matchesShipped === null ? "it learns from stored history alone" : `training on generated load ${match}`;
  return paragraphs(
    [`${model}: ${start}.`, ...notes].flatMap((line) => wrap(line)),
    rows.length === 0 ? [] : table(["NETWORK", "HELD-OUT CASES", "MEASURE", "IN USE", "NEW", "KEEP"], rows),
    wrap(verdict(outcome)),
  );
}

export const run: Run = async ({ settings, format, text, has }) => {
  const seed = parseSeed(text("seed"));
  const choice = text("model") ?? "all";
  const out = text("out");
  if (out === "") throw new UserError("--out is empty. Name a folder, such as --out weights.");
  const folder = has("dry-run") ? undefined : resolve(out ?? settings.plan.modelDir!);
  // Training takes minutes, so a database or folder that cannot be used is reported first.
  if (out === undefined) await Store.using(settings.dataDir, "read", () => {});
  if (folder !== undefined) prepareModelFolder(folder);
  note(`Training; Docker is not used.${out === undefined ? ` The stored history is in ${settings.dataDir}.` : ""}`);

  const outcomes: TrainingReport[] = [];
  for (const [model, trainer] of Object.entries(TRAINERS)) {
    if (choice !== "all" && choice !== model) continue;
    const { generated, challenge } = await trainer(seed, (progress) => note(`${model}: ${progress}`));
    if (!generated && out !== undefined && choice === "all") continue;
    const { trials = [], notes = [], winner } = out === undefined ? await challenge(settings) : {};
    const file = out === undefined ? winner : generated;
    const matchesShipped = generated ? isShipped(generated) : null;
    const path = file && folder !== undefined ? await saveModel(folder, file) : null;
    outcomes.push({ model, matchesShipped, notes, trials, won: winner !== undefined, path });
  }
  printResult(format, { seed, models: outcomes }, paragraphs(...outcomes.map(render)));
};
