import { resolve } from "node:path";
import untildify from "untildify";
import { UserError } from "../base/errors.js";

/** An absolute path from one that no shell has expanded. A folder named "~" or "$HOME" is never what was meant. */
export function userPath(written: string, relativeTo = "."): string {
  const path = untildify(written);
  const unexpanded = /^~[^/]*|(?<=^|\/)\$(\{[^}]*\}|[A-Z_]+)/.exec(path)?.[0];
  if (unexpanded) throw new UserError(`The path ${written} holds ${unexpanded}, which is not expanded. Write it out.`);
  return resolve(relativeTo, path);
}
