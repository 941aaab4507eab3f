import { MultiMap } from '../../text/multi-map.js';
import type { KubeObject } from '../object.js';
import { readBinding, readRole, type Binding, type Role } from './objects.js';

/** Roles by identity, and bindings by subject and by namespace. */
export class RbacIndex {
  readonly roles = new Map<string, Role>();
  readonly clusterRoles = new Map<string, Role>();
  readonly bySubject = new MultiMap<string, Binding>();
  readonly byNamespace = new MultiMap<string | undefined, Binding>();
  readonly #bindings = new Map<string, Binding>();
  readonly #absent = new Set<string>();

  /** Whether this index has the last word on the key, when it lies over another. */
  covers(key: string): boolean {
    return this.roles.has(key) || this.#bindings.has(key) || this.#absent.has(key);
  }

  /** With no object, records that there is none. */
  add(key: string, object: KubeObject | undefined): void {
    if (!object) {
      this.#absent.add(key);
    } else if (object.kind.endsWith('Binding')) {
      const binding = readBinding(object);
      this.#bindings.set(key, binding);
      this.byNamespace.add(binding.namespace, binding);
      for (const subject of binding.subjects) this.bySubject.add(subject, binding);
    } else {
      const role = readRole(object);
      this.roles.set(key, role);
      if (object.kind === 'ClusterRole') this.clusterRoles.set(key, role);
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
