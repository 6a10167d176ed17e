import { fstatSync, opendirSync, readdirSync } from "node:fs";
import { at } from "./folders.js";
import { Spool } from "./spool.js";
import { isTurnOver, nextTurn } from "./turns.js";

const SMALL_FOLDER_BYTES = 128 * 1024;
const NAMES_A_RUN = 50_000;
const NAMES_A_READ = 500;

/** The names in an open folder, in order. A large folder is sorted on disk, in the spool. */
export async function sortedNames(
  folder: number,
  spool: Spool,
  namesARun = NAMES_A_RUN,
): Promise<Iterator<string, undefined>> {
  if (fstatSync(folder).size <= SMALL_FOLDER_BYTES) return readdirSync(at(folder, "."), "latin1").sort().values();
  const runs: Iterator<string, undefined>[] = [];
  const listing = opendirSync(at(folder, "."), { encoding: "latin1", bufferSize: NAMES_A_READ });
  let names: string[] = [];
  try {
    for (let entry = listing.readSync(); entry; entry = listing.readSync()) {
      if (names.push(entry.name) === namesARun) {
        const from = spool.size;
        names.sort();
        for (let i = 0; i < names.length; i += NAMES_A_READ) spool.appendValue(names.slice(i, i + NAMES_A_READ));
        runs.push(spool.items<string>(from, spool.size));
        names = [];
      }
      if (isTurnOver()) await nextTurn();
    }
  } finally {
    listing.closeSync();
  }
  return merged([...runs, names.sort().values()]);
}

function* merged(runs: Iterator<string, undefined>[]): Generator<string, undefined> {
  const heads = runs.map((run) => run.next().value);
  for (;;) {
    let least = -1;
    for (let i = 0; i < heads.length; i++)
      if (heads[i] !== undefined && (least < 0 || heads[i]! < heads[least]!)) least = i;
    if (least < 0) return;
    yield heads[least]!;
    heads[least] = runs[least]!.next().value;
  }
}
