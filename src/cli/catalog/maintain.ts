import type { Command } from "../command.js";

export const MAINTAIN_COMMANDS: Command[] = [];
