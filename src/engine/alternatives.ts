/** Inputs that share an identity, such as two overlays of one Deployment. */
import { MultiMap } from '../text/multi-map.js';
import { kindIdOf, type KubeObject } from '../kube/object.js';
import type { Store } from '../state/store.js';
import { isWorkloadKind } from '../kube/workloads/workload.js';
import { FolderIndex, placesOf } from '../text/folder-index.js';

export interface Variant {
  readonly key: string;
  readonly file: string;
  readonly object: KubeObject;
  readonly turn: string;
}

/** An object that is equally near several overlays is judged with each of them, up to this many. */
const MAX_VIEWPOINTS = 32;

/** Among equals in one folder, `prod-web.yaml` goes with `prod-rbac.yaml`. */
function mostAlike(file: string, variants: readonly Variant[]): Variant | undefined {
  const shared = (other: Variant): number => {
    let length = 0;
    while (length < file.length && file[length] === other.file[length]) length++;
    return length;
  };
  return variants.length === 1 ? variants[0] : variants.toSorted((a, b) => shared(b) - shared(a))[0];
}

/** Keeps the incoming layer showing, of each set of alternatives, the one nearest to a file. */
export class Alternatives {
  readonly #incoming: Store;
  readonly #variants: ReadonlyMap<string, readonly Variant[]>;
  readonly #sets: readonly FolderIndex<Variant>[];
  readonly #nearestOfAll: FolderIndex<Variant>;
  /** The keys of the workloads that have an alternative in a file or folder. */
  readonly #workloadsIn = new MultiMap<string, string>();
  readonly #shown = new Map<string, Variant>();
  #places: readonly string[] = [];

  constructor(incoming: Store, variants: ReadonlyMap<string, readonly Variant[]>) {
    const sets = [...variants.values()].filter((set) => set.length > 1);
    this.#incoming = incoming;
    this.#variants = variants;
    this.#sets = sets.map((set) => new FolderIndex(set));
    this.#nearestOfAll = new FolderIndex(sets.flat());
    for (const { key, file, object } of sets.flat()) {
      if (isWorkloadKind(kindIdOf(object))) for (const place of placesOf(file)) this.#workloadsIn.add(place, key);
    }
  }

  /** The file itself; or, when it is equally near several alternatives of one object, each of those. */
  viewpointsOf(file: string, key: string): string[] {
    if (this.#variants.get(key)?.length !== 1) return [file];
    const files = new MultiMap<string, string>();
    for (const variant of this.#nearestOfAll.nearest(file)) files.add(variant.key, variant.file);
    const tied = [...files.keys()].flatMap((each) => (files.get(each).size > 1 ? [...files.get(each)] : []));
    return tied.length === 0 ? [file] : [...new Set(tied)].slice(0, MAX_VIEWPOINTS);
  }

  showFrom(file: string): void {
    if (`/${file}` === this.#places[0]) return;
    this.#places = placesOf(file);
    for (const set of this.#sets) {
      const variant = mostAlike(file, set.nearestTo(this.#places));
      if (!variant || this.#shown.get(variant.key) === variant) continue;
      this.#shown.set(variant.key, variant);
      this.#incoming.put(variant.object, variant.turn);
    }
  }

  /** Whether an input is in another overlay than the viewpoint: each side has its own version of some workload. */
  readonly isElsewhere = (key: string): boolean => {
    const file = (this.#shown.get(key) ?? this.#variants.get(key)?.[0])?.file;
    if (file === undefined || this.#workloadsIn.size === 0) return false;
    const theirs = placesOf(file);
    const there = theirs.findLast((place) => !this.#places.includes(place));
    const here = this.#places.findLast((place) => !theirs.includes(place));
    if (here === undefined || there === undefined) return false;
    return [...this.#workloadsIn.get(here)].some((workload) => this.#workloadsIn.get(there).has(workload));
  };
}
