/** Authorization, as the API server's RBAC authorizer and the ClusterRole aggregation controller decide it. */
import type { Identity, KubeObject } from '../object.js';
import { matches } from '../selector.js';
import { readRoleOrBinding, subjectsOf, type Account, type Binding, type Role, type Rule } from './objects.js';
import { RbacIndex } from './rbac-index.js';

export interface Permission {
  readonly verb: string;
  /** Empty for the core group. */
  readonly group: string;
  /** Such as `pods` or `pods/log`. */
  readonly resource: string;
  /** The one object asked for. Without it, a rule with `resourceNames` never applies. */
  readonly name?: string;
}

export function ruleAllows(rule: Rule, { verb, group, resource, name }: Permission): boolean {
  const lists = (values: readonly string[], value: string): boolean => values.includes('*') || values.includes(value);
  const subresource = resource.split('/')[1];
  return (
    lists(rule.verbs, verb) &&
    lists(rule.apiGroups, group) &&
    // `*/log` is a wildcard; `pods/*` is not.
    (lists(rule.resources, resource) || (subresource !== undefined && rule.resources.includes(`*/${subresource}`))) &&
    (rule.resourceNames.length === 0 || (name !== undefined && rule.resourceNames.includes(name)))
  );
}

export interface RbacLayer {
  readonly index: RbacIndex;
  /** Whether the layer has the last word on the object: it has a version of it, or says that there is none. */
  readonly covers: (identity: Identity) => boolean;
}

export class Rbac {
  readonly #layers: readonly RbacLayer[];
  readonly #aggregated = new Map<Role, readonly Rule[]>();

  /** An object in an earlier layer replaces the one of its identity in a later layer. */
  constructor(layers: readonly RbacLayer[]) {
    this.#layers = layers;
  }

  /** The same, but with this object under the key, or with none. */
  with(key: string, object: KubeObject | undefined): Rbac {
    const index = new RbacIndex();
    if (object) index.add(key, readRoleOrBinding(object));
    return new Rbac([{ index, covers: (identity) => identity.key === key }, ...this.#layers]);
  }

  /** Those of the permissions that the account does not have in the namespace. */
  missing<P extends Permission>(account: Account, namespace: string, permissions: readonly P[]): P[] {
    const rules = this.bindingsOf(account)
      .filter((binding) => (binding.namespace ?? namespace) === namespace)
      .flatMap((binding) => this.rulesOf(binding.role));
    return permissions.filter((permission) => !rules.some((rule) => ruleAllows(rule, permission)));
  }

  /** The bindings, in any namespace, that reach the account. */
  bindingsOf(account: Account): Binding[] {
    return subjectsOf(account).flatMap((subject) => this.#visible((layer) => layer.bySubject.get(subject)));
  }

  /** The RoleBindings of the namespace, and every ClusterRoleBinding. */
  bindingsIn(namespace: string): Binding[] {
    return [namespace, undefined].flatMap((scope) => this.#visible((layer) => layer.byNamespace.get(scope)));
  }

  role(identity: Identity): Role | undefined {
    return this.#layers.find((layer) => layer.covers(identity))?.index.roles.get(identity.key);
  }

  /** None, for a role that does not exist. */
  rulesOf(identity: Identity): readonly Rule[] {
    const role = this.role(identity);
    if (!role || role.aggregates.length === 0) return role?.rules ?? [];
    const known = this.#aggregated.get(role);
    if (known) return known;
    // Roles may select each other.
    this.#aggregated.set(role, []);
    const rules = this.#aggregate(role);
    this.#aggregated.set(role, rules);
    return rules;
  }

  /** The controller replaces an aggregated role's own rules once the roles that it selects have any. */
  #aggregate(role: Role): readonly Rule[] {
    const isPart = (other: Role): boolean =>
      other.key !== role.key && role.aggregates.some((term) => matches(other.labels, term));
    const parts = this.#visible((layer) => layer.clusterRoles.values()).filter(isPart);
    const gathered = new Set(parts.flatMap((part) => this.rulesOf(part)));
    if (gathered.size > 0) return [...gathered];
    // If a change has taken away the last part, the role's own rules are only the controller's copy of that part.
    const home = this.#layers.find((layer) => layer.covers(role))?.index;
    const isCopy = [...(home?.clusterRoles.values() ?? [])].some((other) => isPart(other) && other.rules.length > 0);
    return isCopy ? [] : role.rules;
  }

  #visible<T extends Identity>(itemsOf: (layer: RbacIndex) => Iterable<T>): T[] {
    return this.#layers.flatMap((layer, depth) => {
      const above = this.#layers.slice(0, depth);
      return [...itemsOf(layer.index)].filter((item) => !above.some((other) => other.covers(item)));
    });
  }
}
