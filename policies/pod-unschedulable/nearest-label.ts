/** The fix for a selector that matches no node: the nearest label that exists. */
import { closest, distance } from 'fastest-levenshtein';
import type { Finding } from '../../src/engine/policy.js';
import { NAME, type ClusterNode } from '../../src/kube/nodes.js';
import { satisfies, type Requirement } from '../../src/kube/selector.js';
import type { Fleet } from '../../src/scheduling/fleet.js';
import type { JudgedPods } from '../../src/scheduling/judged.js';
import { spend } from '../../src/text/budget.js';
import type { Path } from '../../src/text/source.js';
import { at, type Fields } from '../../src/text/value.js';
import { listFew } from '../../src/text/words.js';
import { describeNodes } from '../pod-sets.js';

/** No label key is longer, and comparing takes time in proportion. */
const LONGEST_KEY = 317;

/** The kubelet sets these, and a pod for another value needs another machine. */
const PLATFORM = /^(beta\.)?kubernetes\.io\/(os|arch)$/;
const ROLE = 'node-role.kubernetes.io/';

function nearest(wanted: string, known: Iterable<string>): string | undefined {
  const sorted = [...known].sort();
  spend(sorted.length);
  return closest(wanted.slice(0, LONGEST_KEY), sorted);
}

const lastPart = (key: string): string => key.slice(key.lastIndexOf('/') + 1, LONGEST_KEY).toLowerCase();

/** The nearest other name that may have been meant: a slip of the keys, another prefix, or another node role. */
export function similar(wanted: string, known: Iterable<string>): string | undefined {
  const name = lastPart(wanted);
  const mayBeMeant = (each: string): boolean => {
    const other = lastPart(each);
    if (wanted.startsWith(ROLE) && each.startsWith(ROLE)) return true;
    const shorter = Math.min(name.length, other.length);
    if (shorter >= 3 && (name.includes(other) || other.includes(name))) return true;
    return distance(name, other) <= Math.min(2, shorter / 2);
  };
  return nearest(
    wanted,
    [...known].filter((each) => each !== wanted && mayBeMeant(each)),
  );
}

function valuesOf(key: string, nodes: readonly ClusterNode[]): Set<string> {
  spend(nodes.length);
  return new Set(nodes.flatMap(({ labels }) => labels.get(key) ?? []));
}

export function similarKey(key: string, nodes: readonly ClusterNode[]): string | undefined {
  spend(nodes.length);
  const keys = new Set<string>();
  for (const { labels } of nodes) for (const each of labels.keys()) keys.add(each);
  // Facts about a node sit among its labels, under keys that start with a colon.
  return similar(
    key,
    [...keys].filter((each) => !each.startsWith(':')),
  );
}

/** `nodes` are those that meet the other requirements. `isMetElsewhere` says that some other node meets this one. */
function suggest(requirement: Requirement, nodes: readonly ClusterNode[], isMetElsewhere: boolean): string {
  const {
    key,
    operator,
    values: [wanted = ''],
  } = requirement;
  const values = valuesOf(key, nodes);
  if (key === NAME && operator === 'In')
    return `name another node: the nearest to ${wanted} is ${nearest(wanted, values) ?? 'none'}`;
  if (operator !== 'In' && values.size > 0) {
    return `loosen the ${operator} on ${key === NAME ? 'metadata.name' : key}: the nodes have ${listFew([...values].map((value) => value || '""'))}`;
  }
  const label = (name: string, value: string | undefined): string =>
    operator === 'In' ? `${name}=${value ?? ''}` : name;
  const missing = label(key, wanted);
  const other = values.size > 0 ? key : isMetElsewhere ? undefined : similarKey(key, nodes);
  const existing = other === undefined ? undefined : label(other, nearest(wanted, valuesOf(other, nodes)));
  if (other === key && PLATFORM.test(key))
    return `add a node with ${missing}, or select ${existing} if the images run there`;
  if (isMetElsewhere) {
    const instead = existing === undefined ? 'stop selecting it' : `select ${existing}`;
    return `the nodes with ${missing} fail the rest of the selector: ${instead}, or give that label to ${nodes.length > 1 ? 'one of ' : ''}${describeNodes(nodes)}`;
  }
  return existing === undefined
    ? `label a node ${missing}, or stop selecting it: no node has a label like it`
    : `select ${existing}, the nearest label that exists, or label a node ${missing}`;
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
    spend(nodes.length);
    const left = nodes.filter(({ labels }) => satisfies(labels.get(requirement.key), requirement));
    if (left.length === 0)
      return found(
        requirement.key,
        suggest(
          requirement,
          nodes,
          fleet.some([[requirement]], () => true),
        ),
      );
    nodes = left;
  }
  return found('', 'give the node affinity a term with an expression, since an empty one matches no node');
}
