import { accessSync, constants, readFileSync, statSync, writeFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { isMap, isScalar } from "yaml";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { formatBytes } from "../base/units.js";
import { decode, type Encoded } from "./encoding.js";
import { Tree, YamlFault } from "./tree.js";

const MOST_BYTES = 1024 * 1024;

export type StackFile = Encoded & {
  path: string;
  bytes: Buffer;
  /** The keys under `services`. */
  keys: string[];
  /** An override file must name the same one. */
  version: string | undefined;
  tree: Tree;
};

function refuseLarge(path: string, size: number): void {
  if (size > MOST_BYTES)
    throw new UserError(`The stack file ${path} is over the limit of ${formatBytes(MOST_BYTES)}. Split it.`);
}

/** Throws a `UserError` if the bytes are no stack file. `path` only names it in messages. */
export function parseStackFile(bytes: Buffer, path: string): StackFile {
  refuseLarge(path, bytes.length);
  const { text, ...encoded } = decode(bytes, path);
  try {
    const tree = new Tree(text);
    const services = tree.resolve(tree.find(tree.root, "services")?.value);
    if (!isMap(services))
      throw new UserError(`${path} has no services. Name the file that you give to docker stack deploy.`);
    const version = tree.resolve(tree.find(tree.root, "version")?.value);
    const keys = tree.keys(services);
    return { ...encoded, path, bytes, keys, version: isScalar(version) ? version.source : undefined, tree };
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    const line = text.slice(0, error.offset).split(/\r\n?|\n/).length;
    throw new UserError(`The stack file ${path} is malformed at line ${line}: ${error.message}. Correct it.`);
  }
}

const FAULTS: Record<string, string> = {
  ENOENT: "there is no such file. Check the path.",
  ENOTDIR: "there is no such file. Check the path.",
  EACCES: "permission denied. Check the modes of the file and its folder.",
  EROFS: "its file system is read-only. Work on a copy.",
  ENOSPC: "the disk is full. Free some space.",
  EBUSY: "it is mounted as a single file, which cannot be replaced. Mount its folder.",
};

function failure(verb: string, path: string, error: unknown): UserError {
  if (error instanceof UserError) return error;
  const cause = FAULTS[codeOf(error) ?? ""] ?? `${messageOf(error)}. Check the file.`;
  return new UserError(`Cannot ${verb} the stack file ${path}: ${cause}`);
}

export function readStackFile(path: string): StackFile {
  let bytes: Buffer;
  try {
    const status = statSync(path);
    if (!status.isFile()) throw new UserError(`${path} is not a regular file. Name the stack file itself.`);
    refuseLarge(path, status.size);
    bytes = readFileSync(path);
  } catch (error) {
    throw failure("read", path, error);
  }
  return parseStackFile(bytes, path);
}

/** Replaces the file whole, or throws and leaves it as it was. Its mode and owner stay, and a symlink stays one. */
export async function saveStackFile({ path, bytes: before }: StackFile, bytes: Buffer): Promise<void> {
  if (bytes.equals(before)) return;
  try {
    // Renaming would replace a read-only file too.
    accessSync(path, constants.W_OK);
    if (statSync(path).nlink > 1)
      throw new UserError(`${path} has other hard links, which would keep the old text. Work on a copy.`);
    await writeFileAtomic(path, "", {
      // The library ignores a short write, as `writeAtomically` explains. That one cannot keep the owner.
      tmpfileCreated: (draft) => {
        writeFileSync(draft, bytes);
        if (!readFileSync(path).equals(before))
          throw new UserError(`${path} was changed by something else meanwhile, so it was left alone. Try again.`);
      },
    });
  } catch (error) {
    throw failure("write", path, error);
  }
}
