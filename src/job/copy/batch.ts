import { randomUUID } from "node:crypto";
import { closeSync, fchmodSync, fchownSync, fstatSync, linkSync, unlinkSync } from "node:fs";
import { KIND, metaOf, parseMeta, type Kind } from "./entries.js";
import { at, type Folders, type Path } from "./folders.js";
import type { Attributes } from "./messages.js";
import { Archive, seconds } from "./pax.js";
import { complaintError, run } from "./programs.js";
import { readXattrs, subjectOf, type Subject } from "./xattrs.js";

const MAX_ARCHIVE_BYTES = 7 << 20;
const MAX_OPEN = 200;
const MAX_LINKS = 2000;
const EXTRACT = [
  "--extract",
  "--file=-",
  "--absolute-names",
  "--same-owner",
  "--numeric-owner",
  "--same-permissions",
  "--xattrs",
  "--xattrs-include=*",
  "--warning=no-timestamp",
  "--blocking-factor=256",
  "--read-full-records",
];

/** Takes off the ACLs that the top folders inherited where they were made, which every new file would get in turn. */
export async function clearAcls(folders: Folders): Promise<void> {
  const tops = folders.tops.map((top, index): Subject & { top: number } => ({
    path: String(index),
    name: `${top}/.`,
    top,
  }));
  await readXattrs(tops, folders);
  for (const { path, name, top, xattrs } of tops) {
    if (!xattrs?.some(([key]) => key.startsWith("system.posix_acl_"))) continue;
    const stat = fstatSync(top, { bigint: true });
    const archive = new Archive();
    archive.add({
      name,
      kind: KIND.folder,
      meta: parseMeta(metaOf(stat, KIND.folder)),
      accessed: stat.atimeNs,
      xattrs: [],
      target: "",
    });
    const { ok, complaints } = await run("tar", [...EXTRACT, "--acls"], [archive.take()]);
    if (!ok) throw folders.cannot("write", path, complaintError(complaints[0]));
  }
}

/** A name in an open folder of the target. */
export type Place = { path: Path; folder: number; name: string };

/** The target's work that needs another program, gathered so that one run serves many files. */
export class Batch {
  /** Descriptors that the programs use, to be closed after them. */
  readonly open: number[] = [];
  readonly archive: Archive;
  private readonly folders: Folders;
  private readonly members: { path: Path; name: string }[] = [];
  private readonly commands: { path: Path; name: string; line: string }[] = [];
  private readonly templates: Place[] = [];
  private readonly links: [first: Place, link: Place][] = [];

  constructor(folders: Folders, archive: Archive) {
    this.folders = folders;
    this.archive = archive;
  }

  get isFull(): boolean {
    return this.archive.length > MAX_ARCHIVE_BYTES || this.open.length > MAX_OPEN || this.links.length > MAX_LINKS;
  }

  make(
    { path, folder, name }: Place,
    kind: Kind,
    [meta, accessed, xattrs]: Attributes,
    target = "",
    data?: Buffer,
  ): void {
    const member = { path, name: `${folder}/${name}` };
    this.members.push(member);
    this.archive.add(
      { name: member.name, kind, meta: parseMeta(meta), accessed: BigInt(accessed), xattrs, target },
      data,
    );
  }

  link(first: Place, link: Place): void {
    this.links.push([first, link]);
  }

  /** Gives a file that was written in place its attributes. Node sets times only to the microsecond. */
  finishFile(place: Place, file: number, attributes: Attributes): void {
    const { mode, uid, gid, modified } = parseMeta(attributes[0]);
    const command = (line: string): unknown => this.commands.push({ path: place.path, name: String(file), line });
    if (attributes[2].length > 0) {
      const template = { ...place, name: `.swarmopt-${randomUUID()}` };
      this.make(template, KIND.file, attributes);
      this.templates.push(template);
      command(
        `cp --attributes-only --preserve=mode,ownership,timestamps,xattr ${place.folder}/${template.name} ${file}`,
      );
    } else {
      fchownSync(file, uid, gid);
      fchmodSync(file, mode);
      command(`touch -c -m -d @${seconds(modified)} ${file}`);
      command(`touch -c -a -d @${seconds(BigInt(attributes[1]))} ${file}`);
    }
  }

  async run(): Promise<void> {
    if (this.members.length > 0) await this.runProgram("tar", EXTRACT, this.archive.take(), this.members);
    const script = this.commands.map(({ line }) => `${line}\n`).join("");
    if (script) await this.runProgram("sh", ["-e"], Buffer.from(script), this.commands);
    for (const { folder, name } of this.templates) unlinkSync(at(folder, name));
    for (const [first, link] of this.links) {
      try {
        linkSync(at(first.folder, first.name), at(link.folder, link.name));
      } catch (error) {
        throw this.folders.cannot("write", link.path, error);
      }
    }
  }

  close(): void {
    for (const descriptor of this.open.splice(0)) closeSync(descriptor);
  }

  private async runProgram(program: string, words: string[], input: Buffer, subjects: Batch["members"]): Promise<void> {
    const { ok, complaints } = await run(program, words, [input]);
    // tar only warns of an attribute that it could not set.
    if (!ok || complaints.length > 0)
      throw this.folders.cannot("write", subjectOf(complaints[0], subjects).path, complaintError(complaints[0]));
  }
}
