import type { Command } from "../command.js";

export const TRAIN_COMMANDS: Command[] = [];
