import { closeSync, constants, openSync, readlinkSync } from "node:fs";
import { cannot, type CopyError } from "./errors.js";

/**
 * A path is the folder's number and the names below it, such as "0/base/1".
 * Each character of a path or name stands for one byte, so names need not be UTF-8.
 */
export type Path = string;

export const FOLDER_FLAGS = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW;

let descriptorFolder: string | undefined;

/** Where this process and its children find its open files. */
export function descriptors(): string {
  return (descriptorFolder ??= `/proc/${readlinkSync("/proc/self")}/fd`);
}

/** One name in an open folder. Node has no openat; this resolves the same way, whatever was renamed above. */
export function at(folder: number, name: string): string | Buffer {
  const path = `${descriptors()}/${folder}/${name}`;
  return /[\x80-\xff]/.test(name) ? Buffer.from(path, "latin1") : path;
}

/** The order of a walk: a folder, all that it holds, and then its next sibling. */
export function isBefore(a: Path, b: Path): boolean {
  if (a === b) return false;
  const byFolder = parseInt(a) - parseInt(b);
  return byFolder === 0 ? a.replaceAll("/", "\0") < b.replaceAll("/", "\0") : byFolder < 0;
}

/** The top folders of one side, opened once so that they can be renamed. */
export class Folders {
  readonly tops: number[] = [];
  private readonly names: string[];
  private readonly side: "source" | "target";

  constructor(names: string[], side: "source" | "target") {
    this.names = names;
    this.side = side;
    for (const [index, name] of names.entries()) {
      try {
        this.tops.push(openSync(name, constants.O_RDONLY | constants.O_DIRECTORY));
      } catch (error) {
        this.close();
        throw this.cannot("open", String(index), error);
      }
    }
  }

  /** The path as the operator knows it, safe to print on one line. */
  show(path: Path): string {
    const below = Buffer.from(path.replace(/^\d+/, ""), "latin1").toString();
    const whole = `${this.names[parseInt(path)]}${below}`.replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, "\ufffd");
    return whole.length > 400 ? `${whole.slice(0, 150)}…${whole.slice(-250)}` : whole;
  }

  cannot(verb: string, path: Path, error: unknown): CopyError {
    return cannot(`${verb} ${this.show(path)} on the ${this.side}`, error);
  }

  close(): void {
    for (const top of this.tops.splice(0)) closeSync(top);
  }
}
