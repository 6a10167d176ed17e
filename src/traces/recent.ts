/** A map that forgets whatever was not set since the last two calls of `age`. */
export class Recent<Key, Value> {
  private young = new Map<Key, Value>();
  private old = new Map<Key, Value>();

  /** The entries that were set since the last `age`. */
  get fresh(): number {
    return this.young.size;
  }

  get size(): number {
    return this.young.size + this.old.size;
  }

  get(key: Key): Value | undefined {
    return this.young.get(key) ?? this.old.get(key);
  }

  set(key: Key, value: Value): void {
    this.old.delete(key);
    this.young.set(key, value);
  }

  age(): void {
    [this.old, this.young] = [this.young, new Map()];
  }
}
