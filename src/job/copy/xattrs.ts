import type { Xattrs } from "./entries.js";
import type { Folders, Path } from "./folders.js";
import { headersOf, XATTR_KEY } from "./pax.js";
import { complaintError, run, start } from "./programs.js";

/** Each host's own policy labels its volumes. */
const HOST_LABEL = "security.selinux";
/** Starting tar again is quicker than letting it read more than this. */
const MAX_SKIPPED_BYTES = 2 << 20;
const HARMLESS =
  /No such file|Not a directory|Too many levels|not supported|No data available|Invalid argument|No such device/;
const CREATE = [
  "--create",
  "--format=posix",
  "--absolute-names",
  "--numeric-owner",
  "--no-recursion",
  "--hard-dereference",
  "--xattrs",
  "--xattrs-include=*",
  `--xattrs-exclude=${HOST_LABEL}`,
  "--ignore-failed-read",
  "--warning=no-file-changed",
  "--warning=no-file-shrank",
  "--warning=no-file-removed",
  "--warning=no-file-ignored",
  "--null",
  "--no-unquote",
  "--verbatim-files-from",
  "--files-from=-",
];

/** `name` is the file's name among the open folders. `xattrs` stays unset if the file has vanished. */
export type Subject = { path: Path; name: string; xattrs?: Xattrs };

const listOf = (subjects: Subject[]): Buffer[] => [
  Buffer.from(subjects.map(({ name }) => `${name}\0`).join(""), "latin1"),
];

/** The subject that a line from tar is about. */
export function subjectOf<T extends { name: string }>(line: string | undefined, subjects: T[]): T {
  const plain = line?.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))) ?? "";
  const isNamed = ({ name }: T): boolean => [` ${name}:`, `'${name}'`].some((quoted) => plain.includes(quoted));
  return subjects.find(isNamed) ?? subjects[0]!;
}

function check(complaints: string[], subjects: Subject[], folders: Folders): void {
  const line = complaints.find((complaint) => !HARMLESS.test(complaint));
  if (line) throw folders.cannot("read", subjectOf(line, subjects).path, complaintError(line));
}

/** Fills in each subject's extended attributes. */
export async function readXattrs(subjects: Subject[], folders: Folders): Promise<void> {
  if (subjects.length === 0) return;
  // Writing to /dev/null, tar reads no content, and its listing marks the few files that have attributes.
  // It still counts its way through each file, so its records are made large.
  const words = [...CREATE, "--file=/dev/null", "--blocking-factor=2048", "-vv", "--quoting-style=escape"];
  const listing = await run("tar", words, listOf(subjects));
  check(listing.complaints, subjects, folders);
  const lines = listing.output.split("\n").slice(0, -1);
  const isWhole = listing.ok && listing.complaints.length === 0 && lines.length === subjects.length;
  for (const [index, subject] of subjects.entries()) if (isWhole && lines[index]![10] === " ") subject.xattrs = [];
  let rest = subjects.filter((subject) => !subject.xattrs);
  while (rest.length > 0) rest = await readValues(rest, folders);
}

/** Reads attributes from an archive of the subjects, up to the first large file. Returns the subjects after it. */
async function readValues(subjects: Subject[], folders: Folders): Promise<Subject[]> {
  const keepAccessTime = process.getuid?.() === 0 ? ["--atime-preserve=system"] : [];
  const { child, ended } = start("tar", [...CREATE, ...keepAccessTime, "--file=-"], listOf(subjects));
  const positions = new Map(subjects.map(({ name }, index) => [name, index]));
  let rest: Subject[] | undefined;
  for await (const { name, size, fields } of headersOf(child.stdout)) {
    const index = positions.get(name.replace(/\/$/, ""));
    if (index === undefined) continue;
    subjects[index]!.xattrs = fields
      .filter(([key]) => key.startsWith(XATTR_KEY) && key !== XATTR_KEY + HOST_LABEL)
      .map(([key, value]): Xattrs[number] => [key.slice(XATTR_KEY.length), value])
      .sort(([a], [b]) => (a < b ? -1 : 1));
    if (size > MAX_SKIPPED_BYTES) {
      rest = subjects.slice(index + 1);
      child.kill("SIGKILL");
      break;
    }
  }
  const { ok, complaints } = await ended;
  check(complaints, subjects, folders);
  // tar exits with 1 after a file changed under it, so only a run that gave nothing counts as broken.
  if (!ok && !rest && complaints.length === 0 && child.exitCode !== 1)
    throw folders.cannot("read", subjects[0]!.path, complaintError());
  return rest ?? [];
}
