import { UserError } from "../../base/errors.js";
import { nameList, printable, shellWord } from "../../base/text.js";
import type { Advice, Sizes } from "../../sizing/advice.js";
import { verdict } from "../../sizing/words.js";
import {
  type Deployed,
  editStackFile,
  matchStack,
  overrideFile,
  readStackFile,
  saveStackFile,
  serviceKey,
  type StackFile,
} from "../../stack-file/index.js";
import type { Run } from "../command.js";
import { adviceAsJson, cautionLines, editLines, findingLines, renderAdvice } from "../render/size.js";
import { paragraphs, wrap } from "../render/table.js";
import { type Choose, named, sizeSwarm, sizeTraceFile } from "../size-sources.js";
import { print, printJson, printResult } from "../terminal.js";

/** A stack, and each of its services' keys in its file, by name. A trace may name services by their keys alone. */
type Match = { stack?: string; keys: Map<string, string> };

function matchOf(services: readonly Deployed[], file: StackFile | undefined, isTrace: boolean): Match {
  const bare = isTrace ? services.filter(({ name, stack }) => !stack && (file?.keys.includes(name) ?? true)) : [];
  if (bare.length > 0 && (file || bare.length === services.length))
    return { keys: new Map(bare.map(({ name }) => [name, name])) };
  if (file) return matchStack(file, services);
  const stacks = [...new Set(services.flatMap(({ stack }) => stack ?? []))].sort();
  if (stacks.length === 0)
    throw new UserError(
      "An override file is for a stack, and no stack made these services. Drop --override to get their commands.",
    );
  if (stacks.length > 1)
    throw new UserError(
      `An override file is for one stack, and there are ${nameList(stacks)}. Name one, as in: swarmopt size ${shellWord(stacks[0]!)} --override`,
    );
  const entries = services.map((service) => [service.name, serviceKey(service)] as const);
  return {
    stack: stacks[0],
    keys: new Map(entries.flatMap(([name, key]) => (key === undefined ? [] : [[name, key]]))),
  };
}

function byKey(advices: readonly Advice[], { keys }: Match): Map<string, Sizes> {
  return new Map(
    advices.flatMap(({ subject, sizes }) => (Object.keys(sizes).length > 0 ? [[keys.get(subject.name)!, sizes]] : [])),
  );
}

export const run: Run = async (invocation) => {
  const { format, text, has } = invocation;
  const [name, trace, target, base] = [text("name"), text("trace"), text("write"), text("stack-file")];
  const wantsOverride = has("override") || base !== undefined;
  if (target !== undefined && wantsOverride)
    throw new UserError(
      "--write edits a stack file, and --override and --stack-file print a second one. Choose one way.",
    );
  const path = target ?? base;
  const file = path === undefined ? undefined : readStackFile(path);

  // Only what goes into the file is sized, so that advice for other stacks takes no room on the nodes.
  let match: Match | undefined;
  const choose: Choose = (all) => {
    const chosen = named(name)(all);
    if (!file && !wantsOverride) return chosen;
    const { keys } = (match = matchOf(chosen, file, trace !== undefined));
    return chosen.filter((service) => keys.has(service.name));
  };
  const advices = await (trace === undefined
    ? sizeSwarm(invocation, choose)
    : sizeTraceFile(trace, invocation, choose, file?.keys ?? []));
  const services = advices.map(adviceAsJson);
  if (!match) return printResult(format, { services }, format === "json" ? [] : renderAdvice(advices, trace));

  const wanted = byKey(advices, match);
  const remarks = paragraphs(findingLines(advices), cautionLines(advices));
  const deploy = (...files: string[]): string =>
    `docker stack deploy ${files.map((each) => `-c ${shellWord(each)}`).join(" ")} ${match?.stack ? shellWord(match.stack) : "STACK"}`;
  if (file && target !== undefined) {
    const { bytes, changes, skipped } = editStackFile(file, wanted);
    await saveStackFile(file, bytes);
    const next =
      changes.length > 0 ? [`Next, which restarts the tasks of each changed service: ${deploy(target)}`] : [];
    const lines = paragraphs(editLines(target, changes, skipped, wanted.size), remarks, next);
    return printResult(format, { services, written: { file: target, changes, skipped } }, lines);
  }
  const override = overrideFile(wanted, file);
  if (format === "json") return printJson({ services, override });
  process.stdout.write(override.split("\n").map(printable).join("\n"));
  const next = [`Next, with this saved as sizes.yml: ${deploy(base ?? "STACK.yml", "sizes.yml")}`];
  print(paragraphs(wrap(verdict(advices)), remarks, wanted.size > 0 ? next : []), process.stderr);
};
