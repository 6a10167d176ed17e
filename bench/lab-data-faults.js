// Moves a writing service with its data, again and again, with a fault after a step of each. Needs root.
// `--moves` sets how many, SEED which, and SKIP how many of the first to leave out. Then it breaks the mover, to show that the checker fires.
import { BREAKS, FAULTS, playBreak, playScene, scenesFor } from "./lab-data-faults/play.js";
import { Stage } from "./lab-data-faults/stage.js";

function tableOf(played, { findings, acknowledged, starts }) {
  const row = (name, own) => [
    name,
    own.length,
    own.filter(({ isReached }) => isReached).length,
    own.filter(({ hasMoved }) => hasMoved).length,
    own.filter(({ hasMoved }) => !hasMoved).length,
    own.filter(({ left }) => left.length > 0).length,
  ];
  return {
    title: "Moves with data under faults",
    columns: ["Fault", "Moves", "Met it", "Moved", "Undone", "Left something"],
    rows: [
      ...Object.keys(FAULTS).map((name) =>
        row(
          name,
          played.filter(({ fault }) => fault === name),
        ),
      ),
      row("All", played),
    ],
    notes: [
      `${acknowledged} acknowledged writes and ${starts} starts, with ${findings.length} findings.`,
      ...findings.map(({ kind, detail }) => `${kind}: ${detail}`),
    ],
  };
}

export async function run({ short, log, moves = short ? 4 : 100 }) {
  const stage = await Stage.start();
  try {
    await stage.deploy("shop", 6);
    const played = [];
    const scenes = scenesFor(Number(process.env.SEED ?? 1), moves).slice(Number(process.env.SKIP ?? 0));
    for (const scene of scenes) {
      const result = await playScene(stage, scene);
      played.push(result);
      const { fault, step, outcome, said, left, seconds } = result;
      log(
        `${played.length}: ${fault} after ${step}, ${seconds.toFixed(0)} s: ${outcome.status}. ${outcome.message}`,
        said.join(" | "),
        outcome.timings?.join(", ") ?? "",
      );
      const findings = [...left, ...stage.judge().findings];
      for (const { kind, detail } of findings) log(`FINDING ${kind}: ${detail}`);
      if (findings.length > 0 || played.slice(-3).filter(({ isReached }) => !isReached).length === 3) break;
    }
    const verdict = stage.judge();
    const isWhole = played.length === scenes.length;
    const isClean = isWhole && verdict.findings.length === 0 && played.every(({ left }) => left.length === 0);
    const broken = [];
    for (const [index, each] of (short || !isClean ? [] : BREAKS).entries())
      broken.push({ ...each, found: await playBreak(stage, each, index) });
    if (!isClean || broken.some(({ finds, found }) => !finds.every((kind) => found.includes(kind))))
      process.exitCode = 1;
    return [
      tableOf(played, verdict),
      {
        title: "Broken movers",
        columns: ["The mover", "The checker found"],
        rows: broken.map(({ title, found }) => [title, found.join(", ") || "NOTHING"]),
      },
    ];
  } finally {
    await stage.lab.down();
  }
}
