import { parseBytes } from "../base/units.js";

/** In cores and bytes. A field that is left out stays as the file has it. */
export type Resources = { cpuReservation?: number; memoryReservation?: number; memoryLimit?: number };
export type Field = keyof Resources;

/** Where each field stands in a service of a stack file. */
export const PATHS: Record<Field, readonly string[]> = {
  memoryLimit: ["deploy", "resources", "limits", "memory"],
  cpuReservation: ["deploy", "resources", "reservations", "cpus"],
  memoryReservation: ["deploy", "resources", "reservations", "memory"],
};

/** Keys to set, nested as in the file. */
export type Patch = Map<string, Patch | string>;

export function addToPatch(patch: Patch, [key, ...rest]: readonly string[], value: string): void {
  if (rest.length > 0 && !patch.has(key!)) patch.set(key!, new Map());
  if (rest.length > 0) addToPatch(patch.get(key!) as Patch, rest, value);
  else patch.set(key!, value);
}

function spell(field: Field, amount: number): string {
  if (!(amount >= 0 && amount <= Number.MAX_SAFE_INTEGER)) throw new RangeError(`${field} cannot be ${amount}`);
  // Docker refuses a fraction finer than a billionth, which 0.1 + 0.2 is.
  if (field === "cpuReservation") return String(Number(amount.toFixed(3)));
  const bytes = Math.ceil(amount);
  const power = [3, 2, 1].find((each) => bytes > 0 && bytes % 1024 ** each === 0) ?? 0;
  return `${bytes / 1024 ** power}${["", "K", "M", "G"][power]}`;
}

/** The fields that are given, each as Docker spells it. */
export function spelled(resources: Resources): [Field, string][] {
  return (Object.keys(PATHS) as Field[]).flatMap((field): [Field, string][] => {
    const amount = resources[field];
    return amount === undefined ? [] : [[field, spell(field, amount)]];
  });
}

export function isSameAmount(field: Field, one: string, other: string): boolean {
  return field === "cpuReservation" ? Number(one) === Number(other) : parseBytes(one) === parseBytes(other);
}
