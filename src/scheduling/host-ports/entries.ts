/** What the state keeps of a workload or pod that claims host ports. */
import { identify, isTerminating, type Identity } from '../../kube/object.js';
import { schedulableOf, type Schedulable } from '../../kube/workloads/pod-set.js';
import { HASH_LABELS } from '../../kube/workloads/template.js';
import { claimsPorts, trimWorkload, workloadIn, type Workload } from '../../kube/workloads/workload.js';
import type { KeepOptions, Kept } from '../../state/indexes.js';
import type { Resource } from '../../state/resource.js';
import { asString, at } from '../../text/value.js';
import { storedPosition, type QueuePosition } from './queue.js';

/** A workload that wants host ports. A pod that has no node yet is one too. */
export interface Claimant extends Identity {
  readonly owner: Identity | undefined;
  readonly podSets: readonly Schedulable[];
  readonly position: QueuePosition;
}

export interface PortEntry extends Claimant {
  /** Set for a pod that is bound to a node. */
  readonly node: string | undefined;
  /** For a pod: the Deployment or Rollout that its ReplicaSet's name points to, in case the ReplicaSet is not known. */
  readonly grandparent: Identity | undefined;
}

function grandparentOf({ owner, object }: Workload): Identity | undefined {
  if (owner?.kindId !== 'ReplicaSet.apps') return undefined;
  for (const [label, kindId] of HASH_LABELS) {
    const suffix = `-${asString(at(object, ['metadata', 'labels', label])) ?? '/'}`;
    if (owner.name.endsWith(suffix)) return identify(kindId, owner.namespace, owner.name.slice(0, -suffix.length));
  }
  // A state written by hand may leave the label out.
  const name = /^(.+)-[a-z0-9]{9,10}$/.exec(owner.name)?.[1];
  return name === undefined ? undefined : identify('Deployment.apps', owner.namespace, name);
}

export function keepClaimant(resource: Resource, { comparable }: KeepOptions): Kept<PortEntry> | undefined {
  const workload = isTerminating(resource.object) ? undefined : resource.derive(workloadIn);
  // Pods that outlive their template may hold ports that it no longer has.
  if (!workload || !(claimsPorts(workload) || workload.podSets.some((each) => each.keepsOldPods))) return undefined;
  const { kind, namespace, name, kindId, key, owner, podSets } = workload;
  return {
    fields: trimWorkload(workload, comparable ? 'fingerprint' : 'none'),
    entry: {
      kind,
      namespace,
      name,
      kindId,
      key,
      owner,
      podSets: podSets.map(schedulableOf),
      position: storedPosition(workload),
      node: kindId === 'Pod' ? asString(podSets[0]?.spec.nodeName) : undefined,
      grandparent: grandparentOf(workload),
    },
  };
}
