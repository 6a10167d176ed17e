import type { Description, Kind, Xattrs } from "./entries.js";
import type { Path } from "./folders.js";

export const PROTOCOL = 1;

export type Attributes = [meta: string, accessed: string, xattrs: Xattrs];

/** One change to the target. A step with a `length` takes that many bytes from its frame's data. */
export type Step =
  | [step: "remove", path: Path]
  | [step: "folder", path: Path]
  | [step: "link", path: Path, first: Path]
  | [step: "make", path: Path, kind: Kind, attributes: Attributes, target: string, length: number]
  /** "rebuild" makes a new file, into which "copy" takes ranges of the old one. */
  | [step: "open", path: Path, how: "new" | "patch" | "rebuild"]
  | [step: "write", offset: number, length: number]
  | [step: "copy", from: number, offset: number, bytes: number]
  /** Without attributes, the file is left unfinished for the next pass. */
  | [step: "close", attributes: Attributes | null]
  /** Waits until every earlier step has been carried out. */
  | [step: "settle"]
  /** Syncs the target, reads it back, and answers "surveyed". */
  | [step: "survey", last: boolean]
  /** After digests that differ, the source's entries follow in order, so that the target can name the file. */
  | [step: "expect", entry: Description | null]
  | [step: "seal", digest: string];

export type Message =
  | { type: "hello"; protocol: number; folders: number; secret: string }
  | { type: "welcome" | "alive" | "applied" | "hurry" | "sealed" }
  | { type: "steps"; steps: Step[] }
  | { type: "surveyed"; digest: string }
  | { type: "failed"; reason: string };
