// Runs benchmarks and prints their tables as Markdown. docs/science/benchmarks.md gives the methods.
import { existsSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";

const ALL = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith(".js") && file !== "run.js")
  .map((file) => file.slice(0, -".js".length));

function fail(message) {
  console.error(
    `${message}\nusage: npm run bench -- [NAME...] [--data FOLDER] [--short] [--lab] [--moves N]\nnames: ${ALL.join(" ")}`,
  );
  process.exit(1);
}

function readArguments() {
  const options = {
    data: { type: "string" },
    short: { type: "boolean" },
    lab: { type: "boolean" },
    moves: { type: "string" },
  };
  try {
    return parseArgs({ allowPositionals: true, options });
  } catch (error) {
    return fail(error.message);
  }
}

function markdown({ title, columns, rows, notes = [] }) {
  const cells = [columns, ...rows].map((row) => row.map((cell) => String(cell ?? "–")));
  const widths = columns.map((_, column) => Math.max(3, ...cells.map((row) => row[column]?.length ?? 0)));
  const line = (row) => `| ${widths.map((width, column) => (row[column] ?? "").padEnd(width)).join(" | ")} |`;
  const rule = widths.map((width) => "-".repeat(width));
  return [
    `### ${title}`,
    "",
    ...[cells[0], rule, ...cells.slice(1)].map(line),
    "",
    ...notes.flatMap((note) => [note, ""]),
  ].join("\n");
}

/** Prints the rows that a table has gained, on stderr, so that a long run that is cut short still leaves its figures. */
function progressPrinter() {
  const printed = new Map();
  return ({ title, columns, rows }) => {
    const fresh = rows.slice(printed.get(title) ?? 0);
    if (!printed.has(title)) console.error(`\n### ${title}\n`);
    for (const row of printed.has(title) ? fresh : [columns, columns.map(() => "---"), ...fresh])
      console.error(`| ${row.map((cell) => cell ?? "–").join(" | ")} |`);
    printed.set(title, rows.length);
  };
}

const { values, positionals } = readArguments();
const { short = false, lab = false } = values;
const data = values.data === undefined ? undefined : resolve(process.env.INIT_CWD ?? ".", values.data);
const moves = values.moves === undefined ? undefined : Number(values.moves);
if (moves !== undefined && !(Number.isInteger(moves) && moves > 0)) fail("--moves takes a whole number from 1.");
for (const name of positionals) if (!ALL.includes(name)) fail(`There is no benchmark named ${name}.`);
if (data !== undefined && !existsSync(`${data}/data`))
  fail(`${data} has no data folder. See docs/science/benchmarks.md.`);

// Those named lab-* need root and start real engines, so they run only when asked for.
const names = positionals.length > 0 ? positionals : ALL.filter((name) => lab || !name.startsWith("lab-"));
if (data === undefined && !short && positionals.length === 0) fail("Name the data with --data FOLDER, or use --short.");
for (const name of names) {
  const log = (...words) => console.error(`${name}:`, ...words);
  try {
    const { run } = await import(`./${name}.js`);
    for (const table of await run({ data, short, moves, log, progress: progressPrinter() }))
      console.log(markdown(table));
  } catch (error) {
    log(data === undefined && !short ? `${error.message} (does it need --data?)` : error);
    process.exitCode = 1;
  }
}
