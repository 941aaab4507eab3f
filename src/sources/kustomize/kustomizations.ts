/** What kustomization files say about the files around them. */
import path from 'node:path';
import { MultiMap } from '../../text/multi-map.js';
import { asFields, asList, asString } from '../../text/value.js';

export function isKustomization(file: string): boolean {
  return /(?:^|\/)(?:kustomization\.ya?ml|Kustomization)$/.test(file);
}

export class Kustomizations {
  /** Files that are patches, and so say only part of what an object will be. */
  readonly patches = new Set<string>();
  /** Files and folders that kustomizations include, with the folder and the namespace of each that does. */
  readonly #resources = new MultiMap<string, { folder: string; namespace: string | undefined }>();
  readonly #namespaces = new Map<string, string | undefined>();
  readonly #buildable: string[] = [];

  add(file: string, value: unknown): void {
    const fields = asFields(value);
    const listed = (...names: string[]): string[] =>
      names
        .flatMap((name) => asList(fields[name]))
        .flatMap((entry) => asString(entry) ?? asString(asFields(entry).path) ?? [])
        .map((entry) => path.posix.join(path.posix.dirname(file), entry).replace(/\/$/, ''));
    for (const patch of listed('patches', 'patchesStrategicMerge', 'patchesJson6902')) this.patches.add(patch);
    const includer = { folder: path.posix.dirname(file), namespace: asString(fields.namespace) };
    for (const resource of listed('resources', 'bases', 'components')) this.#resources.add(resource, includer);
    if (fields.kind !== 'Component') this.#buildable.push(file);
  }

  includes(fileOrFolder: string): boolean {
    return this.#resources.get(fileOrFolder).size > 0;
  }

  /** The namespace that a file ends up in, if all the kustomizations above it agree on one. The outer one wins. */
  namespaceOf(file: string): string | undefined {
    if (this.#namespaces.has(file)) return this.#namespaces.get(file);
    // Kustomizations that include each other are broken, but must not hang us.
    this.#namespaces.set(file, undefined);
    const found = new Set(
      Array.from(this.#resources.get(file), ({ folder, namespace }) => this.namespaceOf(folder) ?? namespace),
    );
    if (found.size === 1) this.#namespaces.set(file, [...found][0]);
    return this.#namespaces.get(file);
  }

  /** The kustomizations that no other includes. A base is checked as part of its overlays. */
  get outermost(): string[] {
    return this.#buildable.filter((file) => !this.includes(path.posix.dirname(file)));
  }
}
