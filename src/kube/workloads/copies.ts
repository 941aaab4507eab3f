/** Pod sets that run once for each value of a node label. */
import type { Cluster } from '../../state/cluster.js';
import { NODE_POOL } from '../kinds.js';
import { labelsOf } from '../object.js';
import { narrow } from '../placement.js';
import { equals, matches } from '../selector.js';
import { unplaced, type PodSet } from './pod-set.js';

/** The copy for nodes whose label has this value. */
export function copyFor(podSet: PodSet, label: string, value: string): PodSet {
  const placement = podSet.placement && narrow(podSet.placement, [equals(label, value)]);
  return { ...podSet, id: `${podSet.id}/${value}`, placement, copies: undefined };
}

export function hasCopyFor({ copies }: PodSet, value: string, cluster: Cluster): boolean {
  if (!copies || copies.except.includes(value)) return false;
  if (!copies.nodePools) return true;
  const pool = cluster.object(NODE_POOL, undefined, value);
  return pool !== undefined && matches(labelsOf(pool), copies.nodePools);
}

/** Replaces each pod set that has `copies` by the copies that this cluster gets. */
export function expandCopies(podSets: readonly PodSet[], cluster: Cluster): readonly PodSet[] {
  if (!podSets.some((podSet) => podSet.copies)) return podSets;
  return podSets.flatMap((podSet) => {
    if (!podSet.copies) return [podSet];
    const { label } = podSet.copies;
    const values = [...(cluster.nodes?.valuesOf(label) ?? [])].filter((value) => hasCopyFor(podSet, value, cluster));
    return values.length > 0 ? values.sort().map((value) => copyFor(podSet, label, value)) : [unplaced(podSet)];
  });
}
