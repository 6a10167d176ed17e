/** CI sets SHORT, which leaves out the slowest real-swarm tests and repeats the others less. */
export const IS_SHORT = Boolean(process.env.SHORT);
