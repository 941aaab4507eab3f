const NONE: ReadonlySet<never> = new Set();

/** A set of values for each key. A key leaves with its last value, so churn never grows the map. */
export class MultiMap<K, V> {
  readonly #sets = new Map<K, Set<V>>();

  get size(): number {
    return this.#sets.size;
  }

  get(key: K): ReadonlySet<V> {
    return this.#sets.get(key) ?? NONE;
  }

  keys(): Iterable<K> {
    return this.#sets.keys();
  }

  add(key: K, value: V): void {
    const set = this.#sets.get(key);
    if (set) set.add(value);
    else this.#sets.set(key, new Set([value]));
  }

  delete(key: K, value: V): void {
    const set = this.#sets.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }
}

/** A MultiMap for each outer key. */
export class NestedMultiMap<V> {
  readonly #maps = new Map<string, MultiMap<string, V>>();

  get(outer: string): MultiMap<string, V> | undefined {
    return this.#maps.get(outer);
  }

  entries(): Iterable<[string, MultiMap<string, V>]> {
    return this.#maps;
  }

  get size(): number {
    return this.#maps.size;
  }

  add(outer: string, inner: string, value: V): void {
    const map = this.#maps.get(outer) ?? new MultiMap();
    this.#maps.set(outer, map);
    map.add(inner, value);
  }

  delete(outer: string, inner: string, value: V): void {
    const map = this.#maps.get(outer);
    map?.delete(inner, value);
    if (map?.size === 0) this.#maps.delete(outer);
  }
}
