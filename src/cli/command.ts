import type { Settings } from "../config/settings.js";

export type Flag = {
  describe: string;
  type: "string" | "boolean";
  alias?: string;
  choices?: string[];
  /** What the shell completes to, for a flag that takes other values too. */
  completions?: string[];
  required?: boolean;
  repeatable?: boolean;
  /** The setting that it overrides, such as `plan.maxMoves`. */
  setting?: string;
};

/** What a command is run with. Flags that override a setting are already in `settings`. */
export type Invocation = {
  settings: Settings;
  configPath: string;
  format: "table" | "json";
  /** The value of a flag or positional argument. */
  text: (name: string) => string | undefined;
  /** Every value of an argument that takes several. */
  texts: (name: string) => string[];
  has: (flag: string) => boolean;
};

/** Returns the exit code, or nothing for 0. */
export type Run = (invocation: Invocation) => Promise<number | void>;

/** All that `--help` needs. The command's code is loaded only to run it. */
export type Command = {
  usage: string;
  summary: string;
  positionals?: Record<string, string>;
  flags?: Record<string, Flag>;
  examples: [command: string, effect: string][];
  /** It runs before the config file exists. */
  createsConfig?: boolean;
  /** SIGHUP runs it again with fresh settings. */
  reloads?: boolean;
  load: () => Promise<{ run: Run }>;
};
