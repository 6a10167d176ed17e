import { z } from "zod";
import { readJson } from "../base/files.js";
import { validate, word } from "../base/validate.js";
import type { Plan } from "./plan.js";

/** The part of a plan that `apply` acts on. The rest is explanation. */
export type Instructions = Pick<Plan, "id" | "swarmId" | "createdAt" | "moves" | "allowRestart">;

const MOST_BYTES = 64 * 1024 ** 2;
const CURE = "Save a new one with `swarmopt plan --format json`.";

const name = z.string().min(1).max(1024);

const schema = z.object({
  version: z.literal(1, { error: "expected 1, the only version that this release reads" }),
  swarmId: name.optional(),
  createdAt: z
    .string()
    .refine((text) => !Number.isNaN(Date.parse(text)), "expected a time such as 2027-01-04T03:00:00Z"),
  moves: z
    .array(
      z.object({
        task: name,
        service: name,
        from: name,
        to: name,
        reason: z.string().default(""),
        slot: z.int().optional(),
        method: word(["overlap", "restart"]).optional(),
      }),
    )
    .max(100_000),
  allowRestart: z.array(z.string()).default([]),
});

export function readPlanFile(path: string): Instructions {
  const content = readJson(path, "plan", MOST_BYTES, CURE);
  const isSnapshot = typeof content === "object" && content !== null && "tasks" in content;
  return validate(schema, content, `The plan ${path}`, isSnapshot ? `It looks like a snapshot. ${CURE}` : CURE);
}
