import { z } from "zod";

export const spansSection = z.strictObject({}).prefault({});
