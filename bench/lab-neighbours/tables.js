import { DEADLINE } from "./stage.js";

export const isNamed = ({ named, seconds, wronglyBlamed }) =>
  named !== undefined && seconds * 1000 <= DEADLINE && wronglyBlamed.length === 0;
export const isSpared = ({ falseAlarms }) => falseAlarms.length === 0;
const isLimitRight = ({ scene: { expected, others }, ownLimits }) =>
  ownLimits.join() === (expected ? `${others[0].name} ${expected}` : "");

const bySeed = (results) => results.toSorted((a, b) => a.scene.seed - b.scene.seed);
const count = (results, test) => `${results.filter(test).length} of ${results.length}`;

function noisyRow(result) {
  const { scene, interval, named, seconds, wronglyBlamed, before, after } = result;
  const told = named && `${Math.round(100 * named.waiting)}%${named.factor ? `, ${named.factor.toFixed(1)}×` : ""}`;
  const measured = `${before?.toFixed(1)} to ${after?.toFixed(1)}`;
  return [
    scene.seed,
    scene.kind,
    interval,
    measured,
    named ? seconds.toFixed(0) : "NEVER",
    told,
    wronglyBlamed.join(", ") || "no",
  ];
}

export function tablesOf(results, where) {
  const noisy = bySeed(results.filter(({ scene }) => scene.victim));
  const calm = bySeed(results.filter(({ scene }) => !scene.victim));
  return [
    {
      title: `Naming the neighbour, ${where}`,
      columns: [
        "Seed",
        "Aggressor",
        "Interval",
        "Victim's ms a request",
        "Named after s",
        "Waiting told",
        "Another blamed",
      ],
      rows: noisy.map(noisyRow),
      notes: [`The right pair, and no other aggressor, within a minute: ${count(noisy, isNamed)}.`],
    },
    {
      title: `With no contention, ${where}`,
      columns: ["Seed", "Scene", "False alarms", "Own limit met", "Own limit told"],
      rows: calm.map(({ scene, falseAlarms, ownLimits }) => [
        scene.seed,
        scene.kind,
        falseAlarms.join(" ") || "none",
        scene.expected && `${scene.others[0].name} ${scene.expected}`,
        ownLimits.join(", ") || undefined,
      ]),
      notes: [`Nobody blamed: ${count(calm, isSpared)}. Own limits told as they are: ${count(calm, isLimitRight)}.`],
    },
  ];
}

export function summaryOf(result) {
  const { scene, messages } = result;
  return [(scene.victim ? noisyRow(result) : [scene.seed, scene.kind]).join(" | "), ...messages].join("\n  ");
}
