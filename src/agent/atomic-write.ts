import { writeFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";

/** Replaces a file with all of `text`, or throws and leaves it as it was. */
export function writeAtomically(path: string, text: string, mode: number): Promise<void> {
  return writeFileAtomic(path, "", {
    mode,
    // The library's own write takes a part for the whole when the disk fills up.
    tmpfileCreated: (draft) => writeFileSync(draft, text),
    // @ts-expect-error The types lack this value. The systemd units forbid chown.
    chown: false,
  });
}
