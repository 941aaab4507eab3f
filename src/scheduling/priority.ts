/** Pod priority, as the Priority admission plugin resolves it. */
import { asInteger, asString, type Fields } from '../text/value.js';
import type { Cluster } from '../state/cluster.js';
import { PRIORITY_CLASS } from '../kube/kinds.js';

export interface Priority {
  /** Undefined when the pod names a class that is not known. */
  readonly value: number | undefined;
  readonly preempts: boolean;
}

const SYSTEM_CLASSES = new Map<string, Fields>([
  ['system-cluster-critical', { value: 2_000_000_000 }],
  ['system-node-critical', { value: 2_000_001_000 }],
]);

function classOf(spec: Fields, cluster: Cluster): Fields | undefined {
  const name = asString(spec.priorityClassName);
  if (name !== undefined) return SYSTEM_CLASSES.get(name) ?? cluster.object(PRIORITY_CLASS, undefined, name);
  return cluster.objects(PRIORITY_CLASS)?.find((each) => each.globalDefault === true) ?? {};
}

export function priorityOf(spec: Fields, cluster: Cluster): Priority {
  const resolved = asInteger(spec.priority);
  const priorityClass = resolved === undefined ? classOf(spec, cluster) : undefined;
  return {
    value: resolved ?? (priorityClass && (asInteger(priorityClass.value) ?? 0)),
    preempts: (spec.preemptionPolicy ?? priorityClass?.preemptionPolicy) !== 'Never',
  };
}

/** Whether the scheduler would evict the other pod to make room. `maybe` when a class is not known. */
export function evicts(newcomer: Priority, other: Priority): 'yes' | 'no' | 'maybe' {
  if (!newcomer.preempts) return 'no';
  if (newcomer.value === undefined) return 'maybe';
  if (other.value === undefined) return newcomer.value > 0 ? 'maybe' : 'no';
  return newcomer.value > other.value ? 'yes' : 'no';
}
