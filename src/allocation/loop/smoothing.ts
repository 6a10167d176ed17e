/** Moves an average towards a reading that lasted `seconds`. It forgets with the time constant `span`. */
export function blend(average: number, reading: number, seconds: number, span: number): number {
  return average + (reading - average) * (1 - Math.exp(-seconds / span));
}

/** What a task usually uses. It follows a fall within seconds and a rise over minutes, so a flood stands out. */
export function nextHabit(habit: number | undefined, use: number, seconds: number): number {
  return habit === undefined ? use : blend(habit, use, seconds, use < habit ? 20 : 180);
}
