import type { Command } from "../command.js";

export const COMPARE_COMMANDS: Command[] = [];
