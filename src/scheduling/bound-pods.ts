/** Where the pods of each controller run, to apply required anti-affinity between them and one more pod. */
import type { ClusterNode } from '../kube/nodes.js';
import { labelsOf } from '../kube/object.js';
import type { Labels } from '../kube/selector.js';
import { coversOwnNamespace, readAntiAffinity, selects, type AntiAffinity } from '../kube/topology.js';
import type { Workload } from '../kube/workloads/workload.js';
import { remember } from '../text/memo.js';
import type { Fleet } from './fleet.js';

interface Traits {
  readonly labels: Labels;
  readonly rules: readonly AntiAffinity[];
}

interface Group extends Traits {
  readonly nodes: string[];
}

const traitsOf = ({ object, podSets }: Workload): Traits => ({
  labels: labelsOf(object),
  rules: readAntiAffinity(podSets[0]?.spec ?? {}),
});

export class BoundPods {
  /** By namespace, then by the key of the controller. Its first pod stands for all, since a large cluster has many. */
  readonly #groups = new Map<string, Map<string, Group>>();

  add(pod: Workload, node: string): void {
    const groups = remember(this.#groups, pod.namespace ?? 'default', () => new Map<string, Group>());
    remember(groups, (pod.owner ?? pod).key, (): Group => ({ ...traitsOf(pod), nodes: [] })).nodes.push(node);
  }

  /**
   * Gives a test of whether the pods of this pod's namespace keep it off a node. The scheduler applies the rules of both
   * sides: kubernetes pkg/scheduler/framework/plugins/interpodaffinity/filtering.go.
   */
  repels(pod: Workload, fleet: Fleet): (node: ClusterNode) => boolean {
    const namespace = pod.namespace ?? 'default';
    const own = traitsOf(pod);
    const against = ({ rules, labels }: Traits, other: Traits): AntiAffinity[] =>
      rules.filter((rule) => coversOwnNamespace(rule, namespace) && selects(rule, labels, other.labels));
    const taken = new Map<string, Set<string | undefined>>();
    for (const group of this.#groups.get(namespace)?.values() ?? []) {
      for (const { topologyKey } of [...against(own, group), ...against(group, own)]) {
        const domains = remember(taken, topologyKey, () => new Set<string | undefined>());
        for (const name of group.nodes) domains.add(fleet.named(name)?.labels.get(topologyKey));
      }
    }
    // A rule does not bind on a node that lacks its key.
    return ({ labels }) => [...taken].some(([key, domains]) => labels.has(key) && domains.has(labels.get(key)));
  }
}
