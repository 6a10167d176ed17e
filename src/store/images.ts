import type { RegistryAnswer } from "../cluster/images.js";
import type { Database } from "./database.js";

export type DatedAnswer = { at: number; answer: RegistryAnswer };

/** By image. */
export function readRegistryAnswers(database: Database, since: number): Map<string, DatedAnswer> {
  const rows = database
    .prepare<[number], [string, number, string]>("SELECT image, at, answer FROM registry_answers WHERE at >= ?")
    .raw()
    .all(since);
  return new Map(rows.map(([image, at, answer]) => [image, { at, answer: JSON.parse(answer) as RegistryAnswer }]));
}

/** Also forgets the answers from before `keepSince`. */
export function saveRegistryAnswer(database: Database, image: string, dated: DatedAnswer, keepSince: number): void {
  database.transaction(() => {
    database.prepare("DELETE FROM registry_answers WHERE at < ?").run(keepSince);
    database
      .prepare("INSERT OR REPLACE INTO registry_answers VALUES (?, ?, ?)")
      .run(image, dated.at, JSON.stringify(dated.answer));
  })();
}
