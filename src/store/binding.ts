import Sqlite from "better-sqlite3";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { packageFile } from "../base/files.js";
import { shellWord } from "../base/text.js";

function bindingFault(error: unknown): string | undefined {
  if (messageOf(error).startsWith("Could not locate the bindings file")) return "was not built";
  if (codeOf(error) === "ERR_DLOPEN_FAILED")
    return `was built for another Node or machine than this ${process.version}`;
  return undefined;
}

/** The native binding is loaded by the first database that is opened. */
export function openSqlite(source: string | Buffer, options?: Sqlite.Options): Sqlite.Database {
  try {
    return new Sqlite(source, options);
  } catch (error) {
    const fault = bindingFault(error);
    if (fault === undefined) throw error;
    const rebuild = `cd ${shellWord(packageFile("."))} && npm rebuild better-sqlite3 --ignore-scripts=false`;
    throw new UserError(`SQLite's binding ${fault}. With python3, make and g++ installed, run: ${rebuild}`);
  }
}
