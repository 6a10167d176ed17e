import { z } from "zod";
import { settingsSchema } from "./settings.js";

function unwrapped(schema: z.core.$ZodType): z.core.$ZodType {
  const wraps = schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault || schema instanceof z.ZodOptional;
  return wraps ? unwrapped(schema.unwrap()) : schema;
}

/** The keys of a section, or undefined for a value. */
export function sectionOf(schema: z.core.$ZodType): z.ZodRawShape | undefined {
  const inner = unwrapped(schema);
  return inner instanceof z.ZodObject ? inner.shape : undefined;
}

/** The schema of each entry of a list of sections, such as `services`. */
export function entryOf(schema: z.core.$ZodType): z.core.$ZodType | undefined {
  const outer = unwrapped(schema);
  const inner = outer instanceof z.ZodPipe ? outer.out : outer;
  return inner instanceof z.ZodArray ? inner.element : undefined;
}

function keysUnder(shape: z.ZodRawShape): string[] {
  return Object.entries(shape).flatMap(([key, schema]) => {
    const section = sectionOf(schema);
    return section ? keysUnder(section).map((inner) => `${key}.${inner}`) : [key];
  });
}

/** Every setting, as in `plan.maxMoves`. */
export const SETTING_KEYS = keysUnder(settingsSchema.shape);

/** `plan.maxMoves` is SWARMOPT_PLAN_MAX_MOVES, and `max-moves` is SWARMOPT_MAX_MOVES. */
export function variableName(key: string): string {
  return `SWARMOPT_${key.replace(/(?=[A-Z])|[.-]/g, "_").toUpperCase()}`;
}
