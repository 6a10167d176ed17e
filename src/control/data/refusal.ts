import type { Blocker } from "../../cluster/blocker.js";

export const refusal = (reason: string, remedy?: string): Blocker => ({ code: "data", reason, remedy });
