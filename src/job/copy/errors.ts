import { getSystemErrorMap } from "node:util";

/** A failure that is already worded for the operator. */
export class CopyError extends Error {}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Whether a name that was just listed has since gone, or become another kind of file. */
export function hasVanished(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR", "ELOOP", "ENXIO"].includes(codeOf(error) ?? "");
}

export function causeOf(error: unknown): string {
  const { errno, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? message;
}

/** Words a failed call, such as "Cannot read /data/a on the source: permission denied." */
export function cannot(what: string, error: unknown): CopyError {
  return error instanceof CopyError ? error : new CopyError(`Cannot ${what}: ${causeOf(error)}.`);
}
