import type { Shape } from '../text/shape.js';
import { asFields, asList, asString, asStringMap, at } from '../text/value.js';
import { NestedMultiMap } from '../text/multi-map.js';
import { identityOf, keyOf, labelsOf, type KubeObject } from './object.js';
import { matches, type Labels, type Requirement, type Term } from './selector.js';

/**
 * Two facts about a node sit among its labels, under keys that no real label can have. One index and one matcher
 * then serve `nodeName`, `matchFields` and node roles too.
 */
export const NAME = ':name';
export const KUBEEDGE = ':kubeedge';

export const HOSTNAME = 'kubernetes.io/hostname';
export const CORDON = 'node.kubernetes.io/unschedulable';

/** KubeEdge 0.1 to 1.0. Comparing numbers would be wrong: `2.0.0` is old and `v1.22.6-kubeedge-v0.0.0` is modern. */
const OLD_KUBEEDGE = /^(0\.\d|2\.0\.0$|v1\.10\.9-kubeedge-)/;

export interface Taint {
  readonly key: string;
  readonly value: string;
  readonly effect: string;
}

export interface ClusterNode {
  readonly name: string;
  readonly labels: Labels;
  /** NoSchedule and NoExecute taints, with a cordon as one of them. */
  readonly taints: readonly Taint[];
  readonly kubeletVersion: string;
  readonly runtimeVersion: string;
}

export const NODE_SHAPE: Shape = {
  metadata: { labels: true },
  spec: { unschedulable: true, taints: { key: true, value: true, effect: true } },
  status: { nodeInfo: { kubeletVersion: true, containerRuntimeVersion: true } },
};

function readNode(object: KubeObject): ClusterNode {
  const { name } = identityOf(object);
  const spec = asFields(object.spec);
  const info = asFields(at(object, ['status', 'nodeInfo']));
  const kubeletVersion = asString(info.kubeletVersion) ?? '';
  const labels = labelsOf(object).set(NAME, name);
  if (OLD_KUBEEDGE.test(kubeletVersion)) labels.set(KUBEEDGE, 'old');
  else if (kubeletVersion.includes('-kubeedge-')) labels.set(KUBEEDGE, 'modern');
  const taints = asList(spec.taints)
    .map(asStringMap)
    .map((taint) => ({
      key: taint.get('key') ?? '',
      value: taint.get('value') ?? '',
      effect: taint.get('effect') ?? '',
    }))
    .filter(({ effect }) => effect === 'NoSchedule' || effect === 'NoExecute');
  if (spec.unschedulable === true) taints.push({ key: CORDON, value: '', effect: 'NoSchedule' });
  return { name, labels, taints, kubeletVersion, runtimeVersion: asString(info.containerRuntimeVersion) ?? '' };
}

/** The fleet, indexed by label. */
export class Nodes {
  readonly #byKey = new Map<string, ClusterNode>();
  readonly #byLabel = new NestedMultiMap<ClusterNode>();

  readonly #byRole = new Map<readonly Term[], Set<ClusterNode>>();

  get size(): number {
    return this.#byKey.size;
  }

  all(): Iterable<ClusterNode> {
    return this.#byKey.values();
  }

  named(name: string): ClusterNode | undefined {
    return this.#byKey.get(keyOf('Node', undefined, name));
  }

  valuesOf(label: string): Iterable<string> {
    return this.#byLabel.get(label)?.keys() ?? [];
  }

  /** The nodes that match any of the terms. */
  select(terms: readonly Term[]): ClusterNode[] {
    if (terms.some((term) => term.length === 0)) return [...this.all()];
    const found: ClusterNode[] = [];
    terms.forEach((term, index) => {
      const earlier = terms.slice(0, index);
      for (const group of this.#candidates(term)) {
        for (const node of group) if (matches(node.labels, term) && !matchesAny(node, earlier)) found.push(node);
      }
    });
    return found;
  }

  /** Like `select`, for the few lists of terms that every review asks about. The answer is kept up to date. */
  withRole(role: readonly Term[]): ReadonlySet<ClusterNode> {
    const members = this.#byRole.get(role) ?? new Set(this.select(role));
    this.#byRole.set(role, members);
    return members;
  }

  /** Like `select`, but stops at the first node that passes. */
  some(terms: readonly Term[], test: (node: ClusterNode) => boolean): boolean {
    for (const term of terms) {
      for (const group of this.#candidates(term)) {
        for (const node of group) if (matches(node.labels, term) && test(node)) return true;
      }
    }
    return false;
  }

  /** Disjoint groups that hold every match of the term, taken from its narrowest `In`. */
  #candidates(term: Term): Iterable<ClusterNode>[] {
    let narrowest: Iterable<ClusterNode>[] = [this.all()];
    let fewest = this.size;
    for (const requirement of term) {
      if (requirement.operator !== 'In') continue;
      const groups = this.#groupsOf(requirement);
      const count = groups.reduce((sum, group) => sum + group.size, 0);
      if (count < fewest) [narrowest, fewest] = [groups, count];
    }
    return narrowest;
  }

  #groupsOf({ key, values }: Requirement): ReadonlySet<ClusterNode>[] {
    const byValue = this.#byLabel.get(key);
    return byValue ? Array.from(new Set(values), (value) => byValue.get(value)) : [];
  }

  add(key: string, object: KubeObject): void {
    const node = readNode(object);
    this.#byKey.set(key, node);
    for (const [label, value] of node.labels) this.#byLabel.add(label, value, node);
    for (const [role, members] of this.#byRole) if (matchesAny(node, role)) members.add(node);
  }

  delete(key: string): void {
    const node = this.#byKey.get(key);
    if (!node) return;
    this.#byKey.delete(key);
    for (const [label, value] of node.labels) this.#byLabel.delete(label, value, node);
    for (const members of this.#byRole.values()) members.delete(node);
  }
}

export function matchesAny(node: ClusterNode, terms: readonly Term[]): boolean {
  for (const term of terms) if (matches(node.labels, term)) return true;
  return false;
}
