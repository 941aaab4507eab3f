/** The pods that the scheduler has turned down. The store keeps no pod without a host port, so an audit collects them. */
import { controllerOf, isTerminating } from '../kube/object.js';
import { isWorkloadKind } from '../kube/workloads/workload.js';
import type { Resource } from '../state/resource.js';
import { MultiMap } from '../text/multi-map.js';
import { asFields, asList, at } from '../text/value.js';

export class UnscheduledPods {
  /** The names of the pods, by their own key. */
  readonly #pods = new Map<string, string>();
  readonly #children = new MultiMap<string, string>();

  see({ object, identity: { kindId, key, name } }: Resource): void {
    if (!isWorkloadKind(kindId) || isTerminating(object)) return;
    if (kindId === 'Pod') {
      const conditions = asList(at(object, ['status', 'conditions'])).map(asFields);
      if (!conditions.some(({ type, reason }) => type === 'PodScheduled' && reason === 'Unschedulable')) return;
      this.#pods.set(key, name);
    }
    const owner = controllerOf(object);
    if (owner) this.#children.add(owner.key, key);
  }

  /** The names of those that are the workload with this key, or lie below it. */
  of(key: string): string[] {
    const family = new Set([key]);
    for (const member of family) for (const child of this.#children.get(member)) family.add(child);
    return [...family].flatMap((member) => this.#pods.get(member) ?? []).sort();
  }
}
