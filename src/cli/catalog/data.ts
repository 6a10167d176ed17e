import type { Command } from "../command.js";

export const DATA_COMMANDS: Command[] = [];
