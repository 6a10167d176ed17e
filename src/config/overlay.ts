import { posix } from "node:path";
import { matchesPattern } from "../base/text.js";
import { label, type LabelName, STACK_LABEL } from "../cluster/labels.js";
import type { Labels, Mount, Node, Snapshot } from "../cluster/snapshot.js";
import type { NodeRule, ServiceRule, Settings } from "./settings.js";

/** The config's rules become labels, so that the rest of the program has one place to look. */

type Named = { name: string; labels: Labels };

function labelsOf({ name: _name, stack: _stack, ...given }: ServiceRule & Partial<NodeRule>): [LabelName, string][] {
  return Object.entries(given).map(([key, value]) => [
    key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`) as LabelName,
    String(value),
  ]);
}

/** What is set or labelled wins over the config, and an earlier rule over a later one. */
function withRules(labels: Labels, rules: readonly ServiceRule[]): Labels {
  const merged = { labels: { ...labels } };
  for (const [name, value] of rules.flatMap(labelsOf))
    if (label(merged, name) === undefined) merged.labels[`swarmopt.${name}`] = value;
  return merged.labels;
}

function covers({ name, stack }: ServiceRule, service: Named): boolean {
  const inStack = (pattern: string): boolean => {
    const actual = service.labels[STACK_LABEL];
    return actual === undefined ? matchesPattern(`${pattern}_*`, service.name) : matchesPattern(pattern, actual);
  };
  return (name === undefined || matchesPattern(name, service.name)) && (stack === undefined || inStack(stack));
}

function coversNode({ name }: NodeRule, node: Node): boolean {
  return name === node.id || matchesPattern(name, node.hostname);
}

/** A rule with a misspelt pattern protects nothing, so each one that matches nothing gets a warning. */
export function idleRules({ nodes, services }: Snapshot, settings: Settings): string[] {
  const matchesNoService = (rule: ServiceRule): boolean => !services.some((service) => covers(rule, service));
  return [
    ...settings.services
      .filter(matchesNoService)
      .map((rule) => `The config's rule for ${rule.name ?? `the stack ${rule.stack}`} matches no service.`),
    ...settings.nodes
      .filter((rule) => !nodes.some((node) => coversNode(rule, node)))
      .map(({ name }) => `The config's rule for ${name} matches no node.`),
    ...settings.plan.allowRestart
      .filter((name) => matchesNoService({ name }))
      .map((name) => `--allow-restart ${name} matches no service.`),
  ];
}

type ServiceRules = Pick<Settings, "services" | "optIn">;

/** `optIn` acts as a last rule, without a pattern. */
function rulesFor(service: Named, settings: ServiceRules): ServiceRule[] {
  const rules = settings.services.filter((rule) => covers(rule, service));
  return settings.optIn ? [...rules, { enable: false }] : rules;
}

/** Every value that the config gives a service, the strongest first, with the pattern of its rule. */
export function ruleValues(service: Named, settings: ServiceRules): { name: LabelName; value: string; rule: string }[] {
  return rulesFor(service, settings).flatMap((rule) => {
    const patterns = (["stack", "name"] as const).flatMap((key) => (rule[key] ? `${key}: ${rule[key]}` : []));
    return labelsOf(rule).map(([name, value]) => ({ name, value, rule: patterns.join(", ") || "optIn" }));
  });
}

export function isUnderSharedPath({ type, source }: Mount, sharedPaths: readonly string[]): boolean {
  if (type !== "bind" || source === undefined) return false;
  return sharedPaths.some((path) => posix.join(source, "/").startsWith(posix.join(path, "/")));
}

/** The snapshot with the config's rules, `sharedPaths` and `--allow-restart` written into it. */
export function withSettings(snapshot: Snapshot, settings: Settings): Snapshot {
  const nodes = snapshot.nodes.map((node) => {
    const rules = settings.nodes.filter((rule) => coversNode(rule, node));
    return { ...node, labels: withRules(node.labels, rules) };
  });
  const services = snapshot.services.map((service) => ({
    ...service,
    labels: withRules(service.labels, rulesFor(service, settings)),
    mounts: service.mounts.map((mount) =>
      isUnderSharedPath(mount, settings.sharedPaths) ? { ...mount, shared: true } : mount,
    ),
    ...(settings.plan.allowRestart.some((pattern) => matchesPattern(pattern, service.name)) && {
      restartAllowed: true,
    }),
  }));
  return { ...snapshot, nodes, services };
}
