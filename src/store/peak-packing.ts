/** The `tasks` column of sample_peaks and rollup_peaks. */

/** `most` and `least` are of the memory that the kernel cannot drop. `age` is in seconds, or NaN if not known. */
export type Peak = { most: number; least: number; cpu: number; age: number };

export const PEAK_BYTES = 20;

export function packPeaks(peaks: ReadonlyMap<number, Peak>): Buffer {
  const bytes = Buffer.allocUnsafe(peaks.size * PEAK_BYTES);
  let offset = 0;
  for (const [series, { most, least, cpu, age }] of peaks) {
    bytes.writeUInt32LE(series, offset);
    bytes.writeFloatLE(most, offset + 4);
    bytes.writeFloatLE(least, offset + 8);
    bytes.writeFloatLE(cpu, offset + 12);
    offset = bytes.writeFloatLE(age, offset + 16);
  }
  return bytes;
}

/** As `forEachLoad`, it passes over a record that no report could have held. */
export function forEachPeak(
  bytes: Buffer,
  visit: (series: number, most: number, least: number, cpu: number, age: number) => void,
): void {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let offset = 0; offset + PEAK_BYTES <= bytes.length; offset += PEAK_BYTES) {
    const most = view.getFloat32(offset + 4, true);
    const least = view.getFloat32(offset + 8, true);
    const cpu = view.getFloat32(offset + 12, true);
    if (least >= 0 && most >= least && cpu >= 0 && most + cpu < Infinity)
      visit(view.getUint32(offset, true), most, least, cpu, view.getFloat32(offset + 16, true));
  }
}

/** Widens the entry of `series` by a later peak. Two tasks of a slot are not added up: each has a limit of its own. */
export function widen(peaks: Map<number, Peak>, series: number, later: Peak): void {
  const peak = peaks.get(series);
  if (!peak) return void peaks.set(series, later);
  peak.most = Math.max(peak.most, later.most);
  peak.least = Math.min(peak.least, later.least);
  peak.cpu = Math.max(peak.cpu, later.cpu);
  peak.age = later.age;
}
