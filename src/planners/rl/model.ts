import { Random } from "../../base/random.js";
import { Parameters } from "../../learning/layers.js";
import { type ModelFile, type ModelKind, readOwnOrShipped, readWeights } from "../../learning/model-file.js";
import { MoveNetwork } from "./move-network.js";
import { SKILL_NAMES, type SkillName, SKILLS } from "./skills.js";

export const RL_MODEL: ModelKind = { name: "rl", revision: 1 };

export type RlModel = {
  parameters: Parameters;
  networks: Record<SkillName, MoveNetwork>;
  /** How it was trained. Without this, learning is off: the whole-placement network does not learn either. */
  training?: ModelFile["training"];
};

export function untrainedRlModel(seed: number): RlModel {
  const parameters = new Parameters(new Random(seed));
  const networks = SKILL_NAMES.map((name) => {
    const { View, width } = SKILLS[name];
    return [name, new MoveNetwork(parameters, name, View.inputs, width)] as const;
  });
  return { parameters, networks: Object.fromEntries(networks) as RlModel["networks"] };
}

export function readRlModel(path: string): RlModel {
  const model = untrainedRlModel(0);
  return { ...model, training: readWeights(RL_MODEL, model.parameters, path).training };
}

export function loadRlModel(modelDir?: string, onFault?: (message: string) => void): RlModel {
  return readOwnOrShipped(RL_MODEL, readRlModel, modelDir, onFault);
}
