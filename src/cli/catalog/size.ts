import type { Command } from "../command.js";
import { FORMAT_FLAGS } from "../flags.js";

export const SIZE_COMMANDS: Command[] = [
  {
    usage: "size [name]",
    summary: "Advise reservations and a memory limit for each service, from its measured use",
    positionals: { name: "A service or a stack [default: every service]" },
    flags: {
      write: { type: "string", describe: "Put the advice into this stack file, and keep the rest of it as it is" },
      override: { type: "boolean", describe: "Print only an override file for docker stack deploy -c" },
      "stack-file": { type: "string", describe: "The file that the override goes with, whose version it must repeat" },
      since: { type: "string", describe: "How far back to look [default: 14d]" },
      "min-history": { type: "string", describe: "Give no advice on less history than this [default: 24h]" },
      trace: { type: "string", describe: "Size the services of this CSV file of load, without Docker" },
      step: { type: "string", describe: "For a trace: the time between samples [default: as their titles say, or 5m]" },
      ...FORMAT_FLAGS,
    },
    examples: [
      ["size", "Advice for every service, and how sure it is"],
      ["size shop --write shop.yml", "Put the advice for the stack shop into its file"],
      ["size shop --override --stack-file shop.yml", "Print it as a second file to deploy with"],
    ],
    load: () => import("../commands/size.js"),
  },
];
