import type { Command } from "../command.js";

export const NOTIFY_COMMANDS: Command[] = [];
