import type { Command } from "../command.js";

export const LIMITS_COMMANDS: Command[] = [];
