import { accessSync, constants, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type Sqlite from "better-sqlite3";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { packageFile } from "../base/files.js";
import { openSqlite } from "./binding.js";
import { diskIsFull, lacksRoom } from "./room.js";

export type Database = Sqlite.Database;

export const BUSY_MS = 5000;

export function databasePath(dataDir: string): string {
  return join(dataDir, "swarmopt.db");
}

function migrations(): string[] {
  const folder = packageFile("migrations");
  const names = readdirSync(folder).filter((name) => /^\d+-.*\.sql$/.test(name));
  return names.sort().map((name) => readFileSync(join(folder, name), "utf8"));
}

const versionOf = (database: Database): number => database.pragma("user_version", { simple: true }) as number;

function isCurrent(database: Database, path: string): boolean {
  const [found, known] = [versionOf(database), migrations().length];
  if (found > known)
    throw new UserError(
      `${path} was written by a newer swarmopt. Upgrade, put its .backup in its place, or use another --data-dir.`,
    );
  return found === known;
}

/** A second connection makes the copy, since one that is in a transaction cannot. It replaces the last backup. */
function backUp(path: string): void {
  const partial = `${path}.backup.partial`;
  const source = openSqlite(path, { readonly: true, timeout: BUSY_MS });
  try {
    rmSync(partial, { force: true });
    source.prepare("VACUUM INTO ?").run(partial);
    renameSync(partial, `${path}.backup`);
  } catch (error) {
    rmSync(partial, { force: true });
    throw error;
  } finally {
    source.close();
  }
}

/** All or nothing. A file that holds an older release's data is migrated only once it has a backup. */
function migrate(database: Database): Database {
  // The version is read inside the write lock, since two processes may start together.
  const upgrade = database.transaction(() => {
    if (isCurrent(database, database.name)) return;
    const [scripts, version] = [migrations(), versionOf(database)];
    if (version > 0 && !database.memory) backUp(database.name);
    for (const script of scripts.slice(version)) database.exec(script);
    database.pragma(`user_version = ${scripts.length}`);
  });
  upgrade.immediate();
  return database;
}

/** Words a fault of SQLite or of its folder. Any other error passes through. */
export function storeError(error: unknown, path: string): unknown {
  const code = codeOf(error) ?? "";
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code))
    return new UserError(`The database ${path} is damaged. Move it aside: it holds only load and history.`);
  if (/^SQLITE_(BUSY|LOCKED)/.test(code))
    return new UserError(`The database ${path} is locked by another program. Close that, and try again.`);
  // SQLite calls a write-ahead index that it has no room for an I/O error.
  if (/^(SQLITE_FULL|ENOSPC|EDQUOT)/.test(code) || (/^SQLITE_(IOERR|CANTOPEN)/.test(code) && lacksRoom(path)))
    return diskIsFull(path);
  if (/^(SQLITE_(CANTOPEN|READONLY|PERM|IOERR)|EACCES|EPERM|EROFS|ENOTDIR|EEXIST|EISDIR|ENOENT)/.test(code))
    return new UserError(`Cannot use ${path} (${messageOf(error)}). Give --data-dir a folder that you may write to.`);
  return error;
}

function guarded(path: string, open: () => Database): Database {
  try {
    return open();
  } catch (error) {
    throw storeError(error, path);
  }
}

export function openForWriting(path: string): Database {
  return guarded(path, () => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o750 });
    const database = openSqlite(path, { timeout: BUSY_MS });
    const current = isCurrent(database, path);
    // With a write-ahead log, the CLI reads while the daemon writes.
    database.pragma("journal_mode = WAL");
    database.pragma("synchronous = NORMAL");
    database.pragma("journal_size_limit = 67108864");
    // Writes append and reads scan, so a larger cache would only repeat the kernel's.
    database.pragma("cache_size = -4000");
    return current ? database : migrate(database);
  });
}

export function openInMemory(image?: Buffer): Database {
  // Bytes 18 and 19 ask for a write-ahead log, which memory cannot have.
  if (image && image.length > 19) image.fill(1, 18, 20);
  const database = openSqlite(image ?? ":memory:");
  return isCurrent(database, "The database") ? database : migrate(database);
}

function mayWrite(path: string): boolean {
  try {
    for (const each of [path, dirname(path)]) accessSync(each, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Leaves the folder exactly as it is: a missing database is empty, and an older one is migrated in memory. */
export function openForReading(path: string): Database {
  return guarded(path, () => {
    if (!existsSync(path)) return openInMemory();
    const inUse = existsSync(`${path}-wal`);
    if (!inUse && !mayWrite(path)) return openInMemory(readFileSync(path));
    // A read-only connection would leave behind the log files that it has to create.
    const database = openSqlite(path, { readonly: inUse, fileMustExist: true, timeout: BUSY_MS });
    database.pragma("query_only = ON");
    if (isCurrent(database, path)) return database;
    const image = database.serialize();
    database.close();
    return openInMemory(image);
  });
}
