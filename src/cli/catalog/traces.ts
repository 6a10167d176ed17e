import type { Command } from "../command.js";

export const TRACES_COMMANDS: Command[] = [];
