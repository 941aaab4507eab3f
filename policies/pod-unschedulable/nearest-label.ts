/** The fix for a selector that matches no node: the nearest label that exists. */
import { closest } from 'fastest-levenshtein';
import type { Finding } from '../../src/engine/policy.js';
import { NAME, type ClusterNode } from '../../src/kube/nodes.js';
import { satisfies, type Requirement } from '../../src/kube/selector.js';
import type { Fleet } from '../../src/scheduling/fleet.js';
import type { JudgedPods } from '../../src/scheduling/judged.js';
import type { Path } from '../../src/text/source.js';
import { at, type Fields } from '../../src/text/value.js';
import { listFew } from '../../src/text/words.js';

/** No label key is longer, and comparing takes time in proportion. */
const LONGEST_KEY = 317;

const nearest = (wanted: string, known: Iterable<string>): string | undefined =>
  closest(wanted.slice(0, LONGEST_KEY), [...known].sort());

function valuesOf(key: string, nodes: readonly ClusterNode[]): Set<string> {
  return new Set(nodes.flatMap(({ labels }) => labels.get(key) ?? []));
}

/** Undefined when the nodes have no label at all. */
export function nearestKey(key: string, nodes: readonly ClusterNode[]): string | undefined {
  const keys = new Set<string>();
  for (const { labels } of nodes) for (const each of labels.keys()) keys.add(each);
  // Facts about a node sit among its labels, under keys that start with a colon.
  const real = [...keys].filter((each) => each !== key && !each.startsWith(':'));
  return nearest(key, real);
}

function suggest({ key, operator, values: [wanted = ''] }: Requirement, nodes: readonly ClusterNode[]): string {
  const values = valuesOf(key, nodes);
  if (key === NAME && operator === 'In')
    return `name another node: the nearest to ${wanted} is ${nearest(wanted, values) ?? 'none'}`;
  if (operator !== 'In' && values.size > 0) {
    return `loosen the ${operator} on ${key === NAME ? 'metadata.name' : key}: the nodes have ${listFew([...values])}`;
  }
  const label = (name: string, value: string | undefined): string =>
    operator === 'In' ? `${name}=${value ?? ''}` : name;
  const other = values.size > 0 ? key : nearestKey(key, nodes);
  const instead =
    other === undefined
      ? ''
      : `select ${label(other, nearest(wanted, valuesOf(other, nodes)))}, the nearest label that exists, or `;
  return `${instead}label a node ${label(key, wanted)}`;
}

function fieldOf(spec: Fields, key: string): Path {
  const fields = [key === NAME ? ['nodeName'] : ['nodeSelector', key], ['affinity', 'nodeAffinity']];
  return fields.find((field) => at(spec, field) != null) ?? [];
}

/** Narrows the fleet by one requirement after another, and blames the one that leaves no node. */
export function selectorFix({ placement, podSet }: JudgedPods, fleet: Fleet): Pick<Finding, 'path' | 'fix'> {
  const found = (key: string, fix: string): Pick<Finding, 'path' | 'fix'> => ({
    path: [...podSet.specPath, ...fieldOf(podSet.spec, key)],
    fix,
  });
  let nodes = [...fleet.all()];
  for (const requirement of placement.terms[0] ?? []) {
    const left = nodes.filter(({ labels }) => satisfies(labels.get(requirement.key), requirement));
    if (left.length === 0) return found(requirement.key, suggest(requirement, nodes));
    nodes = left;
  }
  return found('', 'give the node affinity a term with an expression, since an empty one matches no node');
}
