/** What the policies about workloads share. */
import { clusterOf } from '../src/engine/context.js';
import type { Context, Finding } from '../src/engine/policy.js';
import type { PodSet } from '../src/kube/workloads/pod-set.js';
import type { Workload } from '../src/kube/workloads/workload.js';
import { expandCopies } from '../src/scheduling/copies.js';
import { judgeWorkload } from '../src/scheduling/filters/index.js';
import type { JudgedWorkload } from '../src/scheduling/judged.js';
import { listFew } from '../src/text/words.js';

/**
 * Judges each pod set of a workload. Copies of one template tend to fail alike, so findings with one key become one:
 * the gravest, with their magnitudes added up.
 */
export function checkPodSets(
  workload: Workload,
  context: Context,
  check: (podSet: PodSet, judged: JudgedWorkload) => readonly Finding[],
): readonly Finding[] {
  const judged = judgeWorkload(workload, clusterOf(context));
  const podSets = expandCopies(workload.podSets, judged.cluster);
  if (podSets.length === 1 && podSets[0]) return check(podSets[0], judged);
  const byKey = new Map<string, Finding>();
  for (const finding of podSets.flatMap((podSet) => check(podSet, judged))) {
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
