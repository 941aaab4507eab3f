/** The pods that the scheduler has turned down. The store keeps no pod without a host port, so an audit collects them. */
import { controllerOf, isTerminating, type Identity } from '../kube/object.js';
import { isWorkloadKind } from '../kube/workloads/workload.js';
import type { Resource } from '../state/resource.js';
import { MultiMap } from '../text/multi-map.js';
import { asFields, asList, asString, at } from '../text/value.js';

export interface UnscheduledPod extends Identity {
  /** The scheduler's own words. */
  readonly message: string;
}

export class UnscheduledPods {
  readonly #pods = new Map<string, UnscheduledPod>();
  readonly #children = new MultiMap<string, string>();

  get all(): UnscheduledPod[] {
    return [...this.#pods.values()];
  }

  see({ object, identity }: Resource): void {
    const { kindId, key } = identity;
    if (!isWorkloadKind(kindId) || isTerminating(object)) return;
    if (kindId === 'Pod') {
      const conditions = asList(at(object, ['status', 'conditions'])).map(asFields);
      const refusal = conditions.find(({ type, reason }) => type === 'PodScheduled' && reason === 'Unschedulable');
      if (!refusal) return;
      this.#pods.set(key, { ...identity, message: asString(refusal.message) ?? 'Unschedulable' });
    }
    const owner = controllerOf(object);
    if (owner) this.#children.add(owner.key, key);
  }

  /** The names of those that are the workload with this key, or lie below it. */
  of(key: string): string[] {
    const family = new Set([key]);
    for (const member of family) for (const child of this.#children.get(member)) family.add(child);
    return [...family].flatMap((member) => this.#pods.get(member)?.name ?? []).sort();
  }
}
