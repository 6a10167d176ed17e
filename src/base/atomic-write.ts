import { writeFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";

/** Replaces a file with all of `text`, or throws and leaves it as it was. Without a `mode`, the file keeps its own. */
export function writeAtomically(path: string, text: string, mode?: number): Promise<void> {
  return writeFileAtomic(path, "", {
    mode,
    // Why callers do not use the library directly: it calls write(2) once and ignores the count, so on a disk that
    // fills up it would put a part of the text in the file's place. It still syncs, renames and cleans up.
    tmpfileCreated: (draft) => writeFileSync(draft, text),
    // @ts-expect-error The types lack this value. The systemd units forbid chown.
    chown: false,
  });
}
