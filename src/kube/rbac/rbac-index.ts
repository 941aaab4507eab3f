import { MultiMap } from '../../text/multi-map.js';
import type { Binding, Role } from './objects.js';

/** Roles by identity, and bindings by subject and by namespace. */
export class RbacIndex {
  readonly roles = new Map<string, Role>();
  readonly clusterRoles = new Map<string, Role>();
  readonly bySubject = new MultiMap<string, Binding>();
  readonly byNamespace = new MultiMap<string | undefined, Binding>();
  readonly #bindings = new Map<string, Binding>();

  add(key: string, entry: Role | Binding): void {
    if ('subjects' in entry) {
      this.#bindings.set(key, entry);
      this.byNamespace.add(entry.namespace, entry);
      for (const subject of entry.subjects) this.bySubject.add(subject, entry);
    } else {
      this.roles.set(key, entry);
      if (entry.kind === 'ClusterRole') this.clusterRoles.set(key, entry);
    }
  }

  delete(key: string): void {
    this.roles.delete(key);
    this.clusterRoles.delete(key);
    const binding = this.#bindings.get(key);
    if (!binding) return;
    this.#bindings.delete(key);
    this.byNamespace.delete(binding.namespace, binding);
    for (const subject of binding.subjects) this.bySubject.delete(subject, binding);
  }
}
