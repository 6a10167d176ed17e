import { z } from "zod";

export const limitsSection = z.strictObject({}).prefault({});

/** The keys of a `services` rule that stand for limit labels. */
export const serviceLimitKeys = {};
