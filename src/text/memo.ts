/** A base for objects that do not change, and from which several parts of the code work out the same things. */
export class Derivable {
  #results: Map<unknown, unknown> | undefined;

  /** Runs the function on this object the first time, and gives the same result after that. */
  derive<T>(work: (source: this) => T): T {
    return remember((this.#results ??= new Map()), work, () => work(this)) as T;
  }
}

/** The map's value for the key, which is made and stored if there is none yet. */
export function remember<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  const known = map.get(key);
  if (known !== undefined || map.has(key)) return known as V;
  const made = make();
  map.set(key, made);
  return made;
}
