import { percent } from "../../base/text.js";
import type { Comparison, Result } from "../../simulation/replay/compare.js";
import { type Dot, escaped, type Plot, plot, rounded, scatter } from "./plot.js";
import { COLUMNS, FRONTIER_COLUMNS, frontierRowsOf, rowsOf, thresholdsText } from "./summary.js";
import type { Verdict } from "./verdict.js";

/** For light and for dark. */
const COLOURS = [
  ["#767676", "#9a9a9a"],
  ["#d55e00", "#ff9248"],
  ["#0072b2", "#56b4e9"],
  ["#008a63", "#3ed6a4"],
  ["#b0508a", "#e69ac6"],
  ["#8f7600", "#e8d44d"],
  ["#6a4fd0", "#b3a1ff"],
];
const palette = (scheme: number): string => COLOURS.map((pair, index) => `.c${index}{color:${pair[scheme]}}`).join("");

const STYLE = `
:root{color-scheme:light dark;--ink:#1c1c1c;--soft:#5c5c5c;--rule:#ddd;--paper:#fff}${palette(0)}
@media(prefers-color-scheme:dark){:root{--ink:#e8e8e8;--soft:#a8a8a8;--rule:#383838;--paper:#161616}${palette(1)}}
body{font:15px/1.5 system-ui,sans-serif;max-width:1040px;margin:2rem auto;padding:0 1rem;color:var(--ink);background:var(--paper)}
.verdict{margin:1rem 0 1.5rem;padding:.1rem 1rem;border-left:4px solid var(--ink)}h2{margin:.4rem 0}.verdict p{margin:.4rem 0}
p{overflow-wrap:anywhere}.note{color:var(--soft);margin:.2rem 0}.table{overflow-x:auto;margin-bottom:1rem}
table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums;white-space:nowrap}
th,td{padding:.35rem .6rem;text-align:right;border-bottom:1px solid var(--rule)}th:first-child{text-align:left}
i{display:inline-block;width:1.2em;height:.3em;margin-right:.5em;vertical-align:middle;background:currentColor}
.key{margin-top:2rem}.key span{margin-right:1.2em;white-space:nowrap}
.plots{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,400px),1fr));gap:1.5rem}
figure{margin:0}figcaption{font-weight:600}text{font-size:11px;fill:var(--soft)}
polyline{fill:none;stroke:currentColor;stroke-width:1.4;stroke-linejoin:round}polyline:hover{stroke-width:3}
circle{fill:currentColor;fill-opacity:.8}.grid{stroke:var(--rule)}.mark{stroke:var(--ink);stroke-dasharray:4 4}`;

const swatch = (name: string, index: number): string => `<i class="c${index}"></i>${escaped(name)}`;

function tableOf(columns: string[], texts: string[][], heading: (name: string, index: number) => string): string {
  const head = columns.map((title) => `<th scope="col">${escaped(title)}</th>`).join("");
  const rows = texts.map(
    ([name, ...cells], index) =>
      `<tr><th scope="row">${heading(name!, index)}</th>${cells.map((cell) => `<td>${escaped(cell)}</td>`).join("")}</tr>`,
  );
  return `<div class="table"><table><thead><tr>${head}</tr></thead><tbody>${rows.join("")}</tbody></table></div>`;
}

function plotsOf({ results, hours, hot, stepSeconds }: Comparison): Plot[] {
  const over = (title: string, values: (series: Result["series"]) => number[]): Plot => ({
    title,
    hours,
    lines: results.map(({ name, series }) => ({ name, values: values(series) })),
    format: rounded,
  });
  const hoursSoFar = ({ hotNodes }: Result["series"]): number[] => {
    let total = 0;
    return hotNodes.map((count) => (total += (count * stepSeconds) / 3600));
  };
  return [
    over("Overload so far, in hours", hoursSoFar),
    over("Moves so far", ({ moves }) => moves),
    { ...over("The busiest node's CPU or memory", ({ peak }) => peak), format: percent, mark: hot },
    over("Imbalance", ({ imbalance }) => imbalance),
  ];
}

function dotsOf({ results, evictorFrontier }: Comparison): Dot[] {
  return results.flatMap(({ name, moves, overloadHours }, colour) =>
    name === "evictor"
      ? evictorFrontier.map((point) => ({
          name: `evictor, ${thresholdsText(point.thresholds)}`,
          colour,
          moves: point.moves,
          hours: point.overloadHours,
        }))
      : { name, colour, moves, hours: overloadHours },
  );
}

/** One file that needs no network and runs no script. */
export function reportPage(
  comparison: Comparison,
  headline: string,
  verdict: Verdict,
  notes: readonly string[],
): string {
  const key = comparison.results.map(({ name }, index) => `<span>${swatch(name, index)}</span>`);
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>swarmopt compare</title><style>${STYLE}</style></head>
<body><main><h1>swarmopt compare</h1><p>${escaped(headline)}</p>
<section class="verdict" aria-label="Verdict"><h2>${escaped(verdict.headline)}</h2>
${[...verdict.reasons, ...(verdict.next ? [verdict.next] : [])].map((line) => `<p>${escaped(line)}</p>`).join("\n")}</section>
${tableOf(COLUMNS, rowsOf(comparison), swatch)}
${tableOf(FRONTIER_COLUMNS, frontierRowsOf(comparison), escaped)}
${notes.map((note) => `<p class="note">${escaped(note)}</p>`).join("\n")}
<p class="key">${key.join(" ")}</p>
<div class="plots">${plotsOf(comparison).map(plot).join("\n")}
${scatter("Overload in hours, against moves", dotsOf(comparison))}</div>
</main></body></html>
`;
}
