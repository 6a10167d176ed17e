import type { Stat } from "./entries.js";
import type { Path } from "./folders.js";
import { Spool } from "./spool.js";

const BUCKETS = 1_048_573;
export type FirstName = { path: Path; serial: number };
type Row = [inode: string, path: Path, serial: number, next: number];

/** The first name under which a walk met each file that has several. A hash table whose chains are on disk. */
export class HardLinks {
  private heads: Float64Array | undefined;
  private readonly rows = new Spool();

  find(path: Path, stat: Stat): FirstName | undefined {
    if (stat.links < 2 || !this.heads) return undefined;
    const inode = inodeOf(path, stat);
    for (let next = this.heads[bucketOf(stat)]!; next > 0;) {
      const row = this.rows.readValue<Row>(next - 1).value;
      if (row[0] === inode) return { path: row[1], serial: row[2] };
      next = row[3];
    }
    return undefined;
  }

  add(path: Path, stat: Stat, serial: number): void {
    if (stat.links < 2) return;
    this.heads ??= new Float64Array(BUCKETS);
    const row: Row = [inodeOf(path, stat), path, serial, this.heads[bucketOf(stat)]!];
    this.heads[bucketOf(stat)] = this.rows.size + 1;
    this.rows.appendValue(row);
  }

  close(): void {
    this.rows.close();
  }
}

/** Each top folder is a volume of its own, so no link joins two of them. */
function inodeOf(path: Path, stat: Stat): string {
  return `${parseInt(path)}:${stat.dev}:${stat.ino}`;
}

function bucketOf(stat: Stat): number {
  return Number(BigInt.asUintN(52, stat.ino)) % BUCKETS;
}
