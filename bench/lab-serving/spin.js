/** A fixed amount of computing, which takes longer when the CPU is shared. */
export function spin(rounds) {
  let state = 1;
  for (let round = 0; round < rounds; round++) state = (Math.imul(state, 1103515245) + 12345) | 0;
  spin.result = state;
}

export function roundsPerMillisecond() {
  const rounds = 5e6;
  const times = Array.from({ length: 30 }, () => {
    const start = performance.now();
    spin(rounds);
    return performance.now() - start;
  });
  return rounds / Math.min(...times);
}
