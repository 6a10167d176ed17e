/** However many people look, the daemon spends little on them. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.js";
import { MINUTE, SECOND } from "../../base/units.js";

/** An answer is worked out once in two seconds, and takes a tenth of the daemon's time at most. */
export function cached<T>(work: () => T | Promise<T>): () => Promise<T> {
  let answer: Promise<T>;
  let expires = 0;
  return () => {
    if (performance.now() < expires) return answer;
    const started = performance.now();
    expires = Infinity;
    answer = Promise.resolve()
      .then(work)
      .finally(() => {
        expires = performance.now() + Math.min(MINUTE, Math.max(2 * SECOND, 10 * (performance.now() - started)));
      });
    return answer;
  };
}

const LONGEST_WAIT = 100;
const STILL_USEFUL = 20 * SECOND;

/** Gives the answer before, if that is recent and the next one is slow to come. */
export function orRecent<T>(ask: () => Promise<T>): () => Promise<T> {
  let last: { value: T; at: number } | undefined;
  return () => {
    const next = ask().then(
      (value) => {
        if (value !== last?.value) last = { value, at: performance.now() };
        return value;
      },
      (error: unknown) => {
        last = undefined;
        throw error;
      },
    );
    const isRecent = last && performance.now() - last.at < STILL_USEFUL;
    return isRecent ? Promise.race([next, sleep(LONGEST_WAIT, last!.value)]) : next;
  };
}

/** Works an answer out once for each object, and forgets it with that object. */
export function onceFor<Key extends object, T>(work: (key: Key) => T): (key: Key) => T {
  const answers = new WeakMap<Key, T>();
  return (key) => {
    if (!answers.has(key)) answers.set(key, work(key));
    return answers.get(key)!;
  };
}

/** With neither `value` nor `fault`, the work is under way. */
export type Later<T> = { value?: T; fault?: string; at?: number };

export const isPending = ({ at }: Later<unknown>): boolean => at === undefined;

/** For work that takes seconds. Asking never waits: it starts the work if that is due, and gives the latest answer. */
export function later<Input, T>(life: number, work: (input: Input) => Promise<T>): (input: Input) => Later<T> {
  let latest: Later<T> = {};
  let due = 0;
  return (input) => {
    const started = performance.now();
    if (started < due) return latest;
    // Nobody has looked for a while, so the old answer may describe another swarm.
    if (started > due + MINUTE) latest = {};
    due = Infinity;
    const end = (outcome: Later<T>): void => {
      latest = { ...outcome, at: Date.now() };
      due = performance.now() + Math.max(life, Math.min(10 * MINUTE, 10 * (performance.now() - started)));
    };
    work(input).then(
      (value) => end({ value }),
      (error: unknown) => end({ fault: messageOf(error) }),
    );
    return latest;
  };
}
