import type { AlphaR } from "../../allocation/model.js";
import { mean } from "../../base/collections.js";
import { Random } from "../../base/random.js";
import { learned, runEpisode } from "../../simulation/latency/episode.js";
import { generateScene } from "../../simulation/latency/generate.js";
import { reward, withinGoal } from "../../simulation/latency/outcome.js";
import { type Contest, judgeContest } from "../contest.js";

/** Far from any seed that a person would train with. */
const HELD_OUT_SEED = 2 ** 45;

/** Runs both models on the same generated scenes, which no training has seen. The scores are requests within goal. */
export function compareAlphaR(candidate: AlphaR, incumbent: AlphaR, scenes: number): Contest {
  const [inUse, trained] = [incumbent, candidate].map((model) => {
    const random = new Random(HELD_OUT_SEED);
    const episodes = Array.from({ length: scenes }, (_, index) => {
      const played = runEpisode(generateScene(random), learned(model), HELD_OUT_SEED + index);
      return { good: withinGoal(played), reward: mean(played.map(reward)) };
    });
    return { good: episodes.map(({ good }) => good), rewards: episodes.map((episode) => episode.reward) };
  });
  // It must not win by starving batch work, which only the reward counts.
  const contest = judgeContest(inUse!.good, trained!.good);
  return { ...contest, won: contest.won && mean(trained!.rewards) > mean(inUse!.rewards) };
}
