import yargs, { type Argv } from "yargs";
import { codeOf, messageOf, UserError } from "../base/errors.js";
import { printable, suggestion } from "../base/text.js";
import { parseSwitch } from "../base/units.js";
import { VERSION } from "../base/version.js";
import { COMMANDS } from "./catalog.js";
import type { Command, Flag } from "./command.js";
import { GLOBAL_FLAGS } from "./flags.js";

const nameOf = (command: Command): string => command.usage.split(" ")[0]!;

function addFlags(parser: Argv, flags: Record<string, Flag>, completing = false): Argv {
  for (const [name, { type, describe, alias, choices, completions, required }] of Object.entries(flags))
    parser.option(name, {
      type,
      describe,
      alias,
      // yargs completes only choices, and would refuse any other value.
      choices: choices ?? (completing ? completions : undefined),
      demandOption: required,
      requiresArg: type === "string",
      ...(choices && { coerce: (value: string | string[]) => String([value].flat().at(-1)).toLowerCase() }),
    });
  return parser;
}

function addCommand(parser: Argv, command: Command, words: string[]): void {
  const completing = words.includes("--get-yargs-completions");
  parser.command(
    command.usage,
    command.summary,
    (own) => {
      for (const [name, describe] of Object.entries(command.positionals ?? {}))
        own.positional(name, { type: "string", describe });
      for (const [line, effect] of command.examples) own.example(`$0 ${line}`, effect);
      return addFlags(own, command.flags ?? {}, completing);
    },
    async (given) => {
      const { invocationOf } = await import("./invocation.js");
      const invocation = invocationOf(command, given, words);
      const { run } = await command.load();
      if (!command.reloads) return void (process.exitCode = (await run(invocation)) ?? 0);
      const { runReloading } = await import("./reloading.js");
      await runReloading(run, () => invocationOf(command, given, words));
    },
  );
}

function usageError(message: string, words: string[]): UserError {
  const command = COMMANDS.find((candidate) => words.includes(nameOf(candidate)));
  const unknown = /^Unknown arguments?: ([^,]+)/.exec(message)?.[1];
  const help = `See \`swarmopt ${command ? `${nameOf(command)} ` : ""}--help\`.`;
  if (command && message.startsWith("Not enough"))
    return new UserError(`An argument is missing: swarmopt ${command.usage}. ${help}`);
  const [, flag, given, choices] = /Argument: (\S+), Given: (.*), Choices: (.*)/.exec(message) ?? [];
  if (choices) return new UserError(`--${flag} cannot be ${given}: expected one of ${choices.replaceAll('"', "")}.`);
  if (unknown === undefined) return new UserError(`${message.replace(/\s+/g, " ").replace(/\.$/, "")}. ${help}`);
  const isFlag = words.some((word) => word.replace(/^--?(no-)?|=.*/g, "") === unknown && word.startsWith("-"));
  if (!command) {
    const word = words.find((candidate) => !candidate.startsWith("-") && message.includes(candidate));
    if (word !== undefined)
      return new UserError(
        `Unknown command ${word}.${suggestion(word, ["completion", ...COMMANDS.map(nameOf)])} ${help}`,
      );
  }
  const stray = words.findIndex((word, index) => word === unknown && words[index - 1]?.startsWith("--"));
  if (command?.flags?.[words[stray - 1]?.slice(2) ?? ""]?.type === "boolean" && parseSwitch(unknown) !== undefined)
    return new UserError(`"${words[stray - 1]} ${unknown}" is unclear. Write ${words[stray - 1]}=${unknown}.`);
  if (!isFlag)
    return new UserError(
      `Unexpected argument ${unknown}.${command?.flags?.snapshot ? " A snapshot file goes after --snapshot." : ""} ${help}`,
    );
  const flags = Object.keys({ ...GLOBAL_FLAGS, ...command?.flags }).map((flag) => `--${flag}`);
  return new UserError(`Unknown flag --${unknown}.${suggestion(`--${unknown}`, flags)} ${help}`);
}

function report(error: unknown): void {
  const advice = error instanceof UserError ? "" : " (unexpected: run again with SWARMOPT_DEBUG=1 and report it)";
  process.stderr.write(`swarmopt: ${printable(messageOf(error).replace(/\s*\n\s*/g, " "))}${advice}\n`);
  const debugging = parseSwitch(process.env.SWARMOPT_DEBUG || "off") ?? true;
  if (debugging && error instanceof Error)
    process.stderr.write(`${String(error.stack).split("\n").map(printable).join("\n")}\n`);
  process.exitCode = 1;
}

export async function main(words: string[]): Promise<void> {
  // A reader that has seen enough, such as `head`, must not cut a move short.
  for (const stream of [process.stdout, process.stderr])
    stream.on("error", (error) => {
      if (codeOf(error) !== "EPIPE") process.exitCode = 1;
    });

  const parser = yargs(words.length === 0 || words[0] === "help" ? [...words.slice(1), "--help"] : words)
    .scriptName("swarmopt")
    .usage("Rebalances a Docker Swarm by measured load.\n\n$0 <command> [flags]")
    .parserConfiguration({ "camel-case-expansion": false, "parse-numbers": false, "dot-notation": false })
    .locale("en")
    .version(VERSION)
    .completion("completion", "Print a completion script for bash or zsh")
    .alias("help", "h")
    .demandCommand(1, "Name a command")
    .strict()
    .exitProcess(false)
    .wrap(Math.min(110, process.stdout.columns || 110))
    .fail((message, error) => {
      throw error && error.name !== "YError" ? error : usageError(message, words);
    });
  addFlags(parser, GLOBAL_FLAGS);
  for (const command of COMMANDS) addCommand(parser, command, words);
  try {
    await parser.parseAsync();
  } catch (error) {
    report(error);
  }
}
