import { randomBytes } from "node:crypto";

/** Names an action, and the marks that it leaves on services and nodes. */
export const newId = (): string => randomBytes(6).toString("hex");
