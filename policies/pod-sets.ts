/** What the three port policies share. */
import type { Finding } from '../src/engine/policy.js';
import type { Cluster } from '../src/state/cluster.js';
import { NODE, NODE_POOL, PRIORITY_CLASS, WORKLOAD_KINDS, type Kind } from '../src/kube/kinds.js';
import { expandCopies } from '../src/kube/workloads/copies.js';
import type { PodSet } from '../src/kube/workloads/pod-set.js';
import type { Workload } from '../src/kube/workloads/workload.js';
import { listFew } from '../src/text/words.js';

export const FLEET: readonly Kind[] = [NODE, NODE_POOL];
export const FLEET_AND_CLAIMS: readonly Kind[] = [...FLEET, PRIORITY_CLASS, ...WORKLOAD_KINDS];

/**
 * Judges each pod set of a workload. Copies of one template tend to fail alike, so findings with one key become one:
 * the gravest, with their magnitudes added up.
 */
export function checkPodSets(
  workload: Workload,
  cluster: Cluster,
  check: (podSet: PodSet) => readonly Finding[],
): readonly Finding[] {
  const podSets = expandCopies(workload.podSets, cluster);
  if (podSets.length === 1 && podSets[0]) return check(podSets[0]);
  const byKey = new Map<string, Finding>();
  for (const finding of podSets.flatMap(check)) {
    const first = byKey.get(finding.key);
    const gravest = first && (first.severity === 'deny' || finding.severity === 'warn') ? first : finding;
    byKey.set(finding.key, { ...gravest, magnitude: (first?.magnitude ?? 0) + (finding.magnitude ?? 0) });
  }
  return [...byKey.values()];
}

/** `edge node kiln-1`, `nodes a and b`, `kiln-1, kiln-2 and 14 more edge nodes`. */
export function describeNodes(nodes: readonly { readonly name: string }[], adjective = ''): string {
  const names = nodes.map(({ name }) => name);
  const noun = `${adjective} node${names.length === 1 ? '' : 's'}`.trimStart();
  return names.length > 3 ? `${listFew(names)} ${noun}` : `${noun} ${listFew(names)}`;
}
