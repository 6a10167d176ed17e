// Shows that each check of the chaos run fires on a mover that is broken on purpose, and none on the sound one.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startLab } from "../test/support/lab.js";
import { BREAKS } from "./lab-chaos/breaks.js";
import { brokenBuild } from "./lab-chaos/broken-build.js";
import { movesOf } from "./lab-chaos/check/history.js";
import { CHECKS, findingsIn } from "./lab-chaos/check/index.js";
import { playScene, SCENES } from "./lab-chaos/scenes.js";

const SOUND = "nothing";

/** With CHAOS_BREAKS, only the breaks whose names match that pattern. The sound mover plays each of their scenes. */
function casesIn(folder) {
  const names = Object.keys(BREAKS).filter((name) => new RegExp(process.env.CHAOS_BREAKS ?? "").test(name));
  if (names.length === 0) throw new Error(`CHAOS_BREAKS matches none of: ${Object.keys(BREAKS).join("; ")}`);
  const broken = names.map((name, at) => ({ ...BREAKS[name], name, cli: brokenBuild(name, join(folder, `${at}`)) }));
  return Object.keys(SCENES).flatMap((scene) => {
    const own = broken.filter((each) => each.scene === scene);
    return own.length === 0 ? [] : [{ name: SOUND, scene, fires: [] }, ...own];
  });
}

function faultsOf({ name, scene, fires }, record, findings) {
  const missed = fires.filter((check) => !findings.some((finding) => finding.check === check));
  if (name !== SOUND) return missed.map((check) => `"${check}" did not fire`);
  const [begun, wanted] = [movesOf(record).length, SCENES[scene].moves];
  return [...findings.map(({ what }) => what), ...(begun === wanted ? [] : [`${begun} moves began, not ${wanted}`])];
}

function save(record, index) {
  const folder = process.env.CHAOS_RECORDS;
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `scene-${index}.json`), JSON.stringify(record));
}

export async function run({ progress }) {
  const folder = mkdtempSync(join(tmpdir(), "swarmopt-breaks-"));
  const table = {
    title: "The chaos checks, on broken movers",
    columns: ["Broken", "Scene", "Fired", "Verdict"],
    rows: [],
  };
  const seen = new Set();
  let lab;
  try {
    const cases = casesIn(folder);
    lab = await startLab({ nodes: 3, name: "swarmopt-bench" });
    for (const [index, each] of cases.entries()) {
      const record = await playScene(lab, each.scene, { cli: each.cli, name: `scene${index}` });
      save(record, index);
      const findings = findingsIn(record);
      const fired = [...new Set(findings.map(({ check }) => check))];
      const faults = faultsOf(each, record, findings);
      if (faults.length > 0) process.exitCode = 1;
      for (const check of each.fires) if (fired.includes(check)) seen.add(check);
      const verdict = faults.length > 0 ? `WRONG: ${faults.join("; ")}` : "right";
      table.rows.push([each.name, each.scene, fired.join(", ") || "none", verdict]);
      progress(table);
    }
  } finally {
    await lab?.down();
    rmSync(folder, { recursive: true, force: true });
  }
  return [
    { ...table, notes: [`${seen.size} of the ${CHECKS.length} checks fired on a break that was meant for them.`] },
  ];
}
