// `size --write` on public stack files, judged by Docker's own reader. It needs a client with `docker stack config`.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { CLI } from "../test/support/lab.js";

const crlf = (text) => text.replace(/\r?\n/g, "\r\n");
const FORMS = [
  { save: (text) => text },
  { save: crlf },
  { save: (text) => `\ufeff${crlf(text)}` },
  { save: (text) => `\ufeff${crlf(text)}`, encoding: "utf16le" },
  { save: (text) => crlf(text).trimEnd() },
];

/** Two days of level use, which differs from one service to the next. */
function traceOf(keys) {
  const row = (key, index, resource, value) =>
    `app_${key},${resource},${Array(576)
      .fill(value * (index + 1))
      .join()}`;
  const rows = keys.flatMap((key, index) => [
    row(key, index, "cpu (cores)", 0.05),
    row(key, index, "memory (MiB)", 90),
  ]);
  return [`service,resource,${Array.from({ length: 576 }, (_, index) => index).join()}`, ...rows].join("\n");
}

/** A folder with what a file needs in order to be read: its variables, and its files of them. */
function stageOf(folder, original) {
  // One file lacks a closing brace as published, and Docker refuses it before any edit.
  const text = original.replaceAll("${TRAEFIK_HOSTNAME`", "${TRAEFIK_HOSTNAME}`");
  const { services } = parse(text, { merge: true });
  for (const name of Object.values(services).flatMap(({ env_file = [] }) => env_file)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), "");
  }
  writeFileSync(join(folder, "config.yaml"), "");
  writeFileSync(join(folder, "trace.csv"), traceOf(Object.keys(services)));
  const required = [...text.matchAll(/\$\{(\w+):?\?/g)].map(([, name]) => [name, "1"]);
  const env = { ...Object.fromEntries(required), PATH: process.env.PATH, DOCKER_HOST: `unix://${folder}/none.sock` };
  const run = (command, args, variables) => {
    const { status, stdout, stderr, error } = spawnSync(command, args, {
      cwd: folder,
      env: { ...env, ...variables },
      encoding: "utf8",
    });
    if (status !== 0) throw error ?? new Error(`${args.join(" ")}: ${stderr}`);
    return stdout;
  };
  const flags = ["--trace", "trace.csv", "--config", "config.yaml", "--format", "json"];
  return {
    text,
    keys: Object.keys(services),
    docker: (files, variables) =>
      parse(run("docker", ["stack", "config", ...files.flatMap((file) => ["-c", file])], variables)),
    size: (...args) => JSON.parse(run(process.execPath, [CLI, "size", ...args, ...flags])),
  };
}

/** Docker's reading of the old file, with the advice put in. */
function withAdvice(before, advised) {
  const expected = structuredClone(before);
  for (const { name, cpu, memory } of advised) {
    const resources = ((expected.services[name.slice("app_".length)].deploy ??= {}).resources ??= {});
    resources.limits = { ...resources.limits, memory: String(memory.limit) };
    const reserved = { cpus: String(cpu.reservation), memory: String(memory.reservation) };
    resources.reservations = { ...resources.reservations, ...reserved };
  }
  return expected;
}

/** The old lines, other than amounts, that the new text lacks in their order and with their line ends. */
function linesLost(before, after) {
  const ending = before.includes("\r\n") ? "\r\n" : "\n";
  const lines = after.split(ending);
  if (lines.some((line) => /[\r\n]/.test(line)) || before.endsWith(ending) !== after.endsWith(ending))
    throw new Error("The line ends changed");
  let next = 0;
  const kept = (line) => {
    // A line that was edited must not be taken for a like one further down.
    const at = lines.indexOf(line, next);
    const isNear =
      at >= 0 &&
      lines.slice(next, at).every((added) => /^\s*(<<|deploy|resources|limits|reservations|cpus|memory):/.test(added));
    if (isNear) next = at + 1;
    return isNear;
  };
  return before.split(ending).filter((line) => !/^\s*(cpus|memory):/.test(line) && !kept(line));
}

function rowOf(folder, path, short, log) {
  const { text, keys, docker, size } = stageOf(folder, readFileSync(path, "utf8"));
  const file = join(folder, "stack.yml");
  const [lost, variables] = [new Set(), new Set()];
  function writes({ save, encoding = "utf8" }, name) {
    writeFileSync(file, save(text), encoding);
    const before = docker(["stack.yml"]);
    const { services, written } = size(name, "--write", "stack.yml");
    // A variable is left as it is, and the command says what to set it to.
    const told = written.skipped.flatMap(({ cure }) =>
      [...cure.matchAll(/(\w+)=(\w+)/g)].map((found) => found.slice(1)),
    );
    for (const [variable] of told) variables.add(variable);
    for (const line of linesLost(save(text), readFileSync(file, encoding))) lost.add(line.trim());
    const isWhole = services.length === (name === "app" ? keys.length : 1);
    return isWhole && isDeepStrictEqual(docker(["stack.yml"], Object.fromEntries(told)), withAdvice(before, services));
  }
  const forms = (short ? FORMS.slice(0, 1) : FORMS).map((form) => writes(form, "app"));
  // Where services share settings, one of them must change without the others.
  const alone = /<<: *\*/.test(text) && !short ? keys.map((key) => writes(FORMS[0], `app_${key}`)) : [];

  writeFileSync(file, text);
  const { services, override } = size("app", "--override", "--stack-file", "stack.yml");
  writeFileSync(join(folder, "sizes.yml"), override);
  // Merging sorts some lists, so the file is compared after a merge with an override that sets nothing.
  writeFileSync(join(folder, "none.yml"), override.replace(/^ {4,}.*\n/gm, "").replace(/^( {2}.*:)$/gm, "$1 {}"));
  const merges = isDeepStrictEqual(
    docker(["stack.yml", "sizes.yml"]),
    withAdvice(docker(["stack.yml", "none.yml"]), services),
  );
  if (lost.size > 0) log(path, [...lost]);
  const tally = (results) =>
    results.length > 0 ? `${results.filter(Boolean).length} of ${results.length}` : undefined;
  return {
    isRight: [...forms, ...alone, merges].every(Boolean),
    cells: [keys.length, tally(forms), tally(alone), lost.size, variables.size, merges ? "yes" : "NO"],
  };
}

export function run({ data, short, log, progress }) {
  if (data === undefined && short) return [];
  const columns = [
    "File",
    "Services",
    "Forms right",
    "One service alone",
    "Other lines edited",
    "Variables kept",
    "Override right",
  ];
  const table = { title: "Stack files after size --write, as Docker reads them", columns, rows: [] };
  const wrong = [];
  for (const group of ["stacks", "stacks-with-data"])
    for (const name of readdirSync(join(data, "data", group))) {
      const folder = mkdtempSync(join(tmpdir(), "swarmopt-stack-"));
      try {
        const { isRight, cells } = rowOf(folder, join(data, "data", group, name), short, log);
        if (!isRight) wrong.push(name);
        table.rows.push([name, ...cells]);
        progress(table);
      } finally {
        rmSync(folder, { recursive: true, force: true });
      }
    }
  if (wrong.length > 0) throw new Error(`Docker does not read just the advice in ${wrong.join(", ")}`);
  return [table];
}
