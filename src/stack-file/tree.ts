import { type Alias, isAlias, isCollection, isMap, isNode, isPair, isScalar, isSeq, parseAllDocuments } from "yaml";
import type { Document, Node, Pair, YAMLMap } from "yaml";

const MOST_VALUES = 1_000_000;
const MOST_DEPTH = 100;

/** Why text cannot be read, or a part of it cannot be edited. */
export class YamlFault extends Error {
  constructor(
    message: string,
    readonly offset = 0,
  ) {
    super(message);
  }
}

export type Entry = Pair<Node, Node | null>;

export function keyText({ key }: Entry): string | undefined {
  return isScalar(key) ? key.source : undefined;
}

export function isMerge(entry: Entry): boolean {
  return isScalar(entry.key) && entry.key.type === "PLAIN" && entry.key.source === "<<";
}

export function entriesOf(map: YAMLMap): Entry[] {
  return map.items as Entry[];
}

export function isEmpty(node: Node | null | undefined): boolean {
  return !node || (isScalar(node) && node.value === null);
}

/** The first document of a YAML text, which is all that Docker reads, with its aliases and merge keys followed. */
export class Tree {
  readonly root: Node | null;
  /** Every node that has been given each anchor name, in the order of the text. */
  readonly anchors = new Map<string, Node[]>();
  private readonly document: Document | undefined;
  private readonly targets = new Map<Alias, Node>();
  private readonly aliased = new Set<Node>();
  private readonly sizes = new Map<Node, number>();

  constructor(readonly text: string) {
    // Older Docker clients accept a key that is there twice. The library does not take a lone CR for a line end.
    [this.document] = parseAllDocuments(text.replace(/\r(?!\n)/g, "\n"), {
      merge: true,
      uniqueKeys: false,
      prettyErrors: false,
      logLevel: "silent",
    });
    const error = this.document?.errors[0];
    if (error) throw new YamlFault(error.message, error.pos[0]);
    this.root = this.document?.contents ?? null;
    this.link(this.root, 0);
  }

  /** Finds what each alias stands for, and returns how many values the node holds once they are expanded. */
  private link(node: unknown, depth: number): number {
    if (isPair(node)) return this.link(node.key, depth) + this.link(node.value, depth);
    if (!isNode(node)) return 0;
    const offset = node.range?.[0];
    if (depth > MOST_DEPTH) throw new YamlFault(`It is nested more than ${MOST_DEPTH} deep`, offset);
    if (isAlias(node)) {
      const target = this.anchors.get(node.source)?.at(-1);
      if (!target) throw new YamlFault(`No anchor &${node.source} comes before its alias`, offset);
      if (!this.sizes.has(target)) throw new YamlFault(`The anchor &${node.source} contains itself`, offset);
      this.targets.set(node, target);
      this.aliased.add(target);
      return this.sizes.get(target)!;
    }
    if (node.anchor) this.anchors.set(node.anchor, [...(this.anchors.get(node.anchor) ?? []), node]);
    let size = 1;
    if (isCollection(node)) for (const item of node.items) size += this.link(item, depth + 1);
    if (size > MOST_VALUES) throw new YamlFault("Its aliases expand to more than a million values", offset);
    if (isMap(node) && !this.mergedInto(node).every((source) => isMap(source)))
      throw new YamlFault("The merge key << takes only mappings", offset);
    this.sizes.set(node, size);
    return size;
  }

  resolve(node: Node | null | undefined): Node | undefined {
    return isAlias(node) ? this.targets.get(node) : (node ?? undefined);
  }

  isAliased(node: Node | null | undefined): boolean {
    return isNode(node) && this.aliased.has(node);
  }

  private sourcesOf(merge: Entry): YAMLMap[] {
    const value = this.resolve(merge.value);
    return (isSeq<Node>(value) ? value.items.map((item) => this.resolve(item)) : [value]) as YAMLMap[];
  }

  private mergedInto(map: YAMLMap): YAMLMap[] {
    return entriesOf(map)
      .filter(isMerge)
      .flatMap((merge) => this.sourcesOf(merge));
  }

  /** The keys of a mapping, with those that it inherits. */
  keys(map: YAMLMap): string[] {
    const own = entriesOf(map).flatMap((entry) => (isMerge(entry) ? [] : (keyText(entry) ?? [])));
    return [...new Set([...own, ...this.mergedInto(map).flatMap((source) => this.keys(source))])];
  }

  /**
   * The entry that gives a mapping its value for `key`: its own, or an inherited one.
   * Older Docker clients let the last mention win, even a merge key, and newer ones the mapping's own.
   */
  find(node: Node | null | undefined, key: string): Entry | undefined {
    const map = this.resolve(node);
    if (!isMap(map)) return undefined;
    const mentions = entriesOf(map).flatMap((entry) => {
      if (!isMerge(entry)) return keyText(entry) === key ? [entry] : [];
      return this.sourcesOf(entry)
        .flatMap((source) => this.find(source, key) ?? [])
        .slice(0, 1);
    });
    const own = mentions.filter((entry) => map.items.includes(entry));
    const last = mentions.at(-1);
    if (own.length > 1 || last !== (own[0] ?? mentions[0]))
      throw new YamlFault(`${key} is given twice, and Docker's versions disagree on which counts`, map.range?.[0]);
    return last;
  }

  /** As plain data, by the library's own reading of aliases and merge keys. */
  data(): unknown {
    return this.document?.toJS({ maxAliasCount: -1 });
  }

  lineAt(offset: number): number {
    return this.text.slice(0, offset).split(/\r\n?|\n/).length;
  }
}
