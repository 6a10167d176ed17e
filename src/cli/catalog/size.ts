import type { Command } from "../command.js";

export const SIZE_COMMANDS: Command[] = [];
