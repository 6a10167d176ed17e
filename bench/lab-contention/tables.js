import { mean, variance } from "../../dist/base/collections.js";
import { ARMS, SCENES } from "./plan.js";

const BEST = "Best fixed setting";
const isDisk = ({ work }) => work === "MiB/s";

/** The mean, and the standard deviation over repeats. */
function spread(values, digits) {
  const deviation = Math.sqrt((variance(values) * values.length) / Math.max(1, values.length - 1));
  return `${mean(values).toFixed(digits)} ± ${deviation.toFixed(digits)}`;
}

export function tablesOf(rows) {
  const [{ goals }, cells, { killed }] = [rows[0], rows.slice(1, -1), rows.at(-1)];
  const played = ARMS.filter(({ title }) => cells.some(({ arm }) => arm === title));
  const cellsOf = (title, scene) => cells.filter((cell) => cell.arm === title && cell.scene === scene.title);
  const meanOf = (title, scenes, figure) =>
    mean(scenes.flatMap((scene) => cellsOf(title, scene).map((cell) => cell[figure])));
  const fixed = played.filter((arm) => arm.fixed);
  // Of two that keep as many requests within their goal, the one that lets more work be done.
  const bestFor = (scenes) => {
    const score = ({ title }) => meanOf(title, scenes, "within") + 1e-9 * meanOf(title, scenes, "work");
    return fixed.toSorted((a, b) => score(b) - score(a))[0];
  };
  const [cpu, disk] = [bestFor(SCENES.filter((scene) => !isDisk(scene))), bestFor(SCENES.filter(isDisk))];
  const rowsOf = (title, scene) => cellsOf(title === BEST ? (isDisk(scene) ? disk : cpu).title : title, scene);
  const titles = [...played.map(({ title }) => title), BEST];
  const repeats = rowsOf(BEST, SCENES[0]).map((_, repeat) => repeat);
  const working = SCENES.filter(({ work }) => work);

  const overall = (title, scenes, figure) =>
    repeats.map((at) => 100 * mean(scenes.map((scene) => figure(rowsOf(title, scene)[at], scene))));
  const table = (title, scenes, show, last) => ({
    title,
    columns: ["Setting", ...scenes.map((scene) => scene.title), ...(last ? [last.title] : [])],
    rows: titles.map((each) => [
      each,
      ...scenes.map((scene) => show(rowsOf(each, scene), scene)),
      ...(last ? [spread(overall(each, scenes, last.figure), 1)] : []),
    ]),
  });
  const quiet = cells.filter(({ scene, set }) => scene === SCENES[0].title && set);
  return [
    {
      ...table(
        "Requests within their goal, in %",
        SCENES,
        (rows) =>
          spread(
            rows.map(({ within }) => 100 * within),
            1,
          ),
        {
          title: "All scenes",
          figure: ({ within }) => within,
        },
      ),
      notes: [
        `Mean and standard deviation of ${repeats.length} repeats. The goals are ${goals.shop.toFixed(1)} ms for the applications and ${goals.db.toFixed(1)} ms for Postgres.`,
        `The best fixed setting is ${cpu.parts.cpu}, with ${disk.parts.disk}.`,
        `With no contention, the loop had set something at the end of ${quiet.filter(({ set }) => set.length > 0).length} of ${quiet.length} scenes.`,
        `At kill -9 it had ${killed.held.length} settings in force, and two seconds later ${killed.left.length}.`,
      ],
    },
    table("p95, in ms", SCENES, (rows) =>
      spread(
        rows.map(({ p95 }) => p95),
        1,
      ),
    ),
    table(
      "Batch work done",
      working,
      (rows, { work }) =>
        `${spread(
          rows.map((row) => row.work),
          work === "cores" ? 2 : 1,
        )} ${work}`,
      {
        title: "% of no limits",
        figure: ({ work }, scene) => work / meanOf("No limits", [scene], "work"),
      },
    ),
  ];
}
