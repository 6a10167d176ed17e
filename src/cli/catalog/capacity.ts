import type { Command } from "../command.js";

export const CAPACITY_COMMANDS: Command[] = [];
