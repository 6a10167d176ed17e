import { join } from "node:path";
import { groupBy } from "../../base/collections.js";
import { nameList, plural } from "../../base/text.js";
import { SECRET_FILES } from "../../config/secrets.js";
import type { Settings } from "../../config/settings.js";
import type { InstallPlan } from "../../control/install/plan.js";
import type { Installation } from "../../control/install/run.js";
import type { NodeOutcome } from "../../control/install/waiting.js";
import { paragraphs, wrap } from "./table.js";

export function renderSteps({ steps }: InstallPlan): string[] {
  return ["This will:", ...steps.flatMap(({ text }, index) => wrap(`  ${index + 1}. ${text}`))];
}

export const isFailure = ({ status }: NodeOutcome): boolean => status === "silent" || status === "outdated";

function verdictOf({ nodes }: Installation): string {
  const expected = nodes.filter(({ code }) => code !== "no-daemon");
  const noun = expected.length < nodes.length ? "other node" : "node";
  const heard = expected.filter(({ status }) => status === "reporting" || status === "outdated").length;
  const outdated = nodes.filter(({ status }) => status === "outdated").length;
  const rest = outdated > 0 ? `, ${outdated} of them through an agent that could not be replaced` : "";
  if (expected.length === 0) return "This is the only node.";
  if (expected.length === 1 && heard === 1) return `The only ${noun} reports${rest}.`;
  if (heard === expected.length && heard > 1) return `All ${plural(heard, noun)} report${rest}.`;
  return `${heard} of ${plural(expected.length, noun)} ${heard === 1 ? "reports" : "report"}${rest}.`;
}

/** Nodes with one cause and one cure share a paragraph. Those that need a hand come first. */
function causesOf(nodes: readonly NodeOutcome[]): string[][] {
  const told = nodes.filter(({ code }) => code !== undefined && code !== "no-daemon");
  const sorted = told.toSorted((a, b) => Number(isFailure(b)) - Number(isFailure(a)));
  return [...groupBy(sorted, ({ cause, cure }) => `${cause} ${cure}`).values()].map((same) => [
    ...wrap(`${same.map(({ node }) => node).join(", ")}: ${same[0]!.cause}`),
    `  ${same[0]!.cure}`,
  ]);
}

export function rotationNotes({ nodes, rotation }: Installation, { secretsDir }: Settings): string[] {
  if (rotation === undefined) return [];
  if (rotation === "done")
    return [
      `The certificate and the tokens are new. The old line of ${join(secretsDir, SECRET_FILES.spanToken)} stays valid: once senders of spans have the first line, delete the others, and run this again.`,
    ];
  const behind = nodes.filter(({ hasOldToken }) => hasOldToken).map(({ node }) => node);
  return [
    `The secrets are not changed yet, since that would cut off ${nameList(behind)}. The next install finishes it.`,
  ];
}

/** `lineOf` gives the command line for one of swarmopt's commands. */
export function renderInstallation(
  result: Installation,
  notes: string[],
  { dashboard, secretsDir }: Settings,
  lineOf: (command: string) => string,
): string[] {
  const { nodes, hasDaemon, rotation } = result;
  const page = `The dashboard ${hasDaemon ? "is" : "will be"} at http://localhost:${dashboard.port}/ on this machine. Sign in with any name, and the password in ${join(secretsDir, SECRET_FILES.dashboardToken)}.`;
  const isUnfinished = nodes.some(isFailure) || rotation === "open";
  const next = [
    ...(isUnfinished ? [`Once that is cured, check with: ${lineOf("install")}`] : []),
    ...(hasDaemon
      ? []
      : ["There is no systemd here, so run the daemon under your own supervisor.", `Next: ${lineOf("daemon")}`]),
    ...(hasDaemon && !isUnfinished ? [`Next: ${lineOf("top")}`] : []),
  ];
  return paragraphs(
    [verdictOf(result)],
    ...causesOf(nodes),
    notes.flatMap((note) => wrap(note)),
    dashboard.enable ? wrap(page) : [],
    next,
  );
}
