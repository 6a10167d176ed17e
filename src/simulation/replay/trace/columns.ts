import { nameList } from "../../../base/text.js";
import type { Resource } from "../../../cluster/snapshot.js";
import { LAYOUT, quoted, type Reading, type Row, wordsOf } from "./reading.js";
import { measureOf, speaksOfUse } from "./resources.js";
import { stepsOf } from "./steps.js";

/** Where a header has several of a column's names, the first of them here is taken. */
const NAMES = {
  service: ["service", "job", "vm"],
  replica: ["replica", "task", "slot"],
  resource: ["resource"],
  unit: ["unit", "units"],
};
type Named = keyof typeof NAMES;
const NAMED = Object.keys(NAMES) as Named[];
const SIZE_WORDS = /^(limits?|size|capacity|requests?|requested|reserved|reservation|provisioned|allocated|total)$/;
const SIZE_TITLES: Record<Resource, string> = { cpu: "cores", memory: "memory_mib" };

/** A column of replicas' sizes, and how many cores or MiB its unit is. */
export type Size = { column: number; unit: number };

export type Columns = Record<Named, number> & {
  titles: string[];
  sizes: Partial<Record<Resource, Size>>;
  /** Oldest first. */
  samples: number[];
  /** In milliseconds, if the titles tell it. */
  step?: number;
};

const plain = (title: string): string => wordsOf(title).join("");
const stem = (title: string): string => plain(title).replace(/(name|id|number|no|type)$/, "");

export function namedColumn(title: string): Named | undefined {
  const name = stem(title);
  return NAMED.find((key) => NAMES[key].includes(name));
}

function namedOf({ cells: titles, line }: Row, { fault }: Reading): Record<Named, number> {
  const [plains, stems] = [titles.map(plain), titles.map(stem)];
  const find = (key: Named): number => {
    const places = [plains, stems].flatMap((forms) => NAMES[key].map((name) => forms.indexOf(name)));
    const column = places.find((place) => place >= 0) ?? -1;
    if (column >= 0 && plains.lastIndexOf(plains[column]!) !== column)
      throw fault(`two columns are named ${quoted(titles[column]!)}. Remove one`, line);
    if (column < 0 && (key === "service" || key === "resource"))
      throw fault(`it has no ${key} column. ${LAYOUT}`, line);
    return column;
  };
  return { service: find("service"), replica: find("replica"), resource: find("resource"), unit: find("unit") };
}

function sizesOf({ cells: titles, line }: Row, free: number[], { fault }: Reading): Columns["sizes"] {
  const sizes: Columns["sizes"] = {};
  const doubtful: Partial<Record<Resource, string>> = {};
  for (const column of free) {
    const title = titles[column]!;
    const measure = measureOf(title);
    if (!measure || measure.unit === "%" || speaksOfUse(title)) continue;
    const { resource, unit, certain } = measure;
    if (certain && unit !== undefined) {
      const other = sizes[resource];
      if (other)
        throw fault(`${quoted(titles[other.column]!)} and ${quoted(title)} both give a size. Remove one`, line);
      sizes[resource] = { column, unit };
    } else if (certain || wordsOf(title).some((word) => SIZE_WORDS.test(word))) doubtful[resource] ??= title;
  }
  for (const [resource, title] of Object.entries(doubtful) as [Resource, string][])
    if (!sizes[resource])
      throw fault(
        `the column ${quoted(title)} may be the replica's size. ` +
          `Name it ${SIZE_TITLES[resource]} if the samples are percentages of it, or else remove it`,
        line,
      );
  return sizes;
}

export function columnsOf(header: Row, reading: Reading): Columns {
  const titles = header.cells;
  const named = namedOf(header, reading);
  const { samples, step } = stepsOf(header, reading);
  const taken = new Set([...Object.values(named), ...samples]);
  const free = [...titles.keys()].filter((column) => !taken.has(column) && titles[column] !== "");
  const sizes = sizesOf(header, free, reading);
  const unused = free.filter((column) => Object.values(sizes).every((size) => size.column !== column));
  if (unused.length > 0)
    reading.note(
      `Columns that are not samples were passed over: ${nameList(unused.map((at) => quoted(titles[at]!)))}.`,
    );
  return { ...named, titles, sizes, samples, step };
}
