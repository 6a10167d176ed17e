// The simulator against real containers. Needs root and a quiet machine.
import { CASES } from "./lab-alphar/cases.js";
import { compare } from "./lab-alphar/fit.js";
import { measure } from "./lab-alphar/measure.js";

export async function run({ short, log }) {
  return [compare(await measure(CASES, short ? 500 : 7000, log))];
}
