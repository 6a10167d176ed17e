import type { Load } from "../cluster/snapshot.js";

/** A percentile of load over a window, and how much stands behind it. */
export type Measured = Load & { samples: number; seconds: number; lastAt: number; history: Load[] };

const HISTORY_PARTS = 4;
const FIRST_CAPACITY = 1 << 12;

function meanOf(values: Float32Array, first: number, end: number): number {
  let total = 0;
  for (let index = first; index < end; index++) total += values[index]!;
  return total / (end - first);
}

function doubled<Values extends Int32Array | Float32Array>(values: Values, larger: Values): Values {
  larger.set(values);
  return larger;
}

/** The readings of many subjects, numbered from 0, in flat arrays: a list for each would cost several times as much. */
export class Readings {
  private subjects = new Int32Array(FIRST_CAPACITY);
  private cpu = new Float32Array(FIRST_CAPACITY);
  private memory = new Float32Array(FIRST_CAPACITY);
  private length = 0;
  private readonly counts: Int32Array;
  private readonly seconds: Float64Array;
  private readonly lastAt: Float64Array;

  constructor(subjectCount: number) {
    this.counts = new Int32Array(subjectCount);
    this.seconds = new Float64Array(subjectCount);
    this.lastAt = new Float64Array(subjectCount);
  }

  /** Oldest first. A subject that is out of range is passed over. */
  add(subject: number, cpu: number, memory: number, seconds: number, at: number): void {
    if (subject >= this.counts.length) return;
    if (this.length === this.subjects.length) this.grow();
    this.subjects[this.length] = subject;
    this.cpu[this.length] = cpu;
    this.memory[this.length++] = memory;
    this.counts[subject]!++;
    this.seconds[subject]! += seconds;
    this.lastAt[subject] = at;
  }

  /** Each subject that has a reading, under its key. `rank` is the percentile, from 0 to 100. */
  summaries(rank: number, keyOf: (subject: number) => string): Map<string, Measured> {
    const { ends, cpu, memory } = this.bySubject();
    const summaries = new Map<string, Measured>();
    this.counts.forEach((samples, subject) => {
      if (samples === 0) return;
      const [first, parts] = [ends[subject]! - samples, Math.min(HISTORY_PARTS, samples)];
      const history: Load[] = [];
      for (let part = 0; part < parts; part++) {
        const from = first + Math.floor((part * samples) / parts);
        const to = first + Math.floor(((part + 1) * samples) / parts);
        history.push({ cpu: meanOf(cpu, from, to), memory: meanOf(memory, from, to) });
      }
      const place = Math.max(0, Math.ceil((rank / 100) * samples) - 1);
      summaries.set(keyOf(subject), {
        cpu: cpu.subarray(first, first + samples).sort()[place]!,
        memory: memory.subarray(first, first + samples).sort()[place]!,
        samples,
        seconds: this.seconds[subject]!,
        lastAt: this.lastAt[subject]!,
        history,
      });
    });
    return summaries;
  }

  private grow(): void {
    this.subjects = doubled(this.subjects, new Int32Array(2 * this.length));
    this.cpu = doubled(this.cpu, new Float32Array(2 * this.length));
    this.memory = doubled(this.memory, new Float32Array(2 * this.length));
  }

  /** A counting sort, which keeps each subject's readings in their order. */
  private bySubject(): { ends: Int32Array; cpu: Float32Array; memory: Float32Array } {
    const { counts, length, subjects } = this;
    const next = new Int32Array(counts.length);
    for (let subject = 1; subject < counts.length; subject++) next[subject] = next[subject - 1]! + counts[subject - 1]!;
    const [cpu, memory] = [new Float32Array(length), new Float32Array(length)];
    for (let index = 0; index < length; index++) {
      const place = next[subjects[index]!]!++;
      cpu[place] = this.cpu[index]!;
      memory[place] = this.memory[index]!;
    }
    return { ends: next, cpu, memory };
  }
}
