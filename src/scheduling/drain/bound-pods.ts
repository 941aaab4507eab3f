/** The pods on the other nodes, for what they mean to one more pod: anti-affinity, and the room that they take. */
import { labelsOf } from '../../kube/object.js';
import { withOverhead, type Request } from '../../kube/requests.js';
import type { Labels } from '../../kube/selector.js';
import { coversOwnNamespace, readAntiAffinity, selects, type AntiAffinity } from '../../kube/topology.js';
import type { WrittenPriority } from '../../kube/workloads/pod-set.js';
import type { Workload } from '../../kube/workloads/workload.js';
import { remember } from '../../text/memo.js';
import { asStringMap } from '../../text/value.js';
import { allocatableOf } from '../filters/node-resources.js';
import type { Fleet } from '../fleet.js';
import type { FitCheck } from './unfit-reason.js';

/** Whether the scheduler would preempt a pod of this priority. */
export type GivesWay = (priority: WrittenPriority) => boolean;

interface Traits {
  readonly namespace: string;
  readonly labels: Labels;
  readonly rules: readonly AntiAffinity[];
  readonly requests: readonly Request[];
  readonly priority: WrittenPriority | undefined;
}

type ByDomain = Map<string, { node: string; other: Traits }[]>;

function requestsOf({ podSets: [podSet] }: Workload): Request[] {
  const requests = withOverhead(podSet?.placement?.requests ?? [], asStringMap(podSet?.spec.overhead));
  return [...requests.filter(({ amount }) => amount > 0), { name: 'pods', amount: 1 }];
}

const traitsOf = (pod: Workload): Traits => ({
  namespace: pod.namespace ?? 'default',
  labels: labelsOf(pod.object),
  rules: readAntiAffinity(pod.podSets[0]?.spec ?? {}),
  requests: requestsOf(pod),
  priority: pod.podSets[0]?.priority,
});

const stays = ({ priority }: Traits, givesWay: GivesWay): boolean => !priority || !givesWay(priority);

export class BoundPods {
  /** A controller's first pod of each size stands for all, since a large cluster has many. */
  readonly #shared = new Map<string, Traits>();
  /** By the name of the node, then by the key of the pod. */
  readonly #byNode = new Map<string, Map<string, Traits>>();

  add(pod: Workload, node: string): void {
    const id = JSON.stringify([(pod.owner ?? pod).key, requestsOf(pod)]);
    const traits = remember(this.#shared, id, () => traitsOf(pod));
    remember(this.#byNode, node, () => new Map<string, Traits>()).set(pod.key, traits);
  }

  /**
   * The scheduler applies the rules of both sides, and preempts only on the node itself: kubernetes
   * pkg/scheduler/framework/plugins/interpodaffinity/filtering.go. Rules that reach into other namespaces are left out.
   */
  checkAntiAffinity(pod: Workload, fleet: Fleet, givesWay: GivesWay): FitCheck {
    const own = traitsOf(pod);
    const against = ({ rules, labels }: Traits, other: Traits): AntiAffinity[] =>
      rules.filter((rule) => coversOwnNamespace(rule, own.namespace) && selects(rule, labels, other.labels));
    const rulesByTraits = new Map<Traits, AntiAffinity[]>();
    for (const other of this.#shared.values()) {
      const rules = other.namespace === own.namespace ? [...against(own, other), ...against(other, own)] : [];
      if (rules.length > 0) rulesByTraits.set(other, rules);
    }
    if (rulesByTraits.size === 0) return () => undefined;

    // The pods in the way, by the topology key and then by its value.
    const inTheWay = new Map<string, ByDomain>();
    for (const [node, pods] of this.#byNode) {
      for (const other of pods.values()) {
        for (const { topologyKey } of rulesByTraits.get(other) ?? []) {
          const domain = fleet.named(node)?.labels.get(topologyKey);
          const domains = remember(inTheWay, topologyKey, (): ByDomain => new Map());
          // A rule does not bind on a node that lacks its key.
          if (domain !== undefined) remember(domains, domain, () => []).push({ node, other });
        }
      }
    }
    return ({ name, labels }) => {
      const met = [...inTheWay].flatMap(([key, domains]) => {
        const domain = labels.get(key);
        const pods = domain === undefined ? undefined : domains.get(domain);
        return pods ? [pods] : [];
      });
      if (met.length === 0) return undefined;
      const canClear = met.every((pods) => pods.every(({ node, other }) => node === name && !stays(other, givesWay)));
      return { cause: 'anti-affinity', names: [], givesWay: canClear };
    };
  }

  /** The scheduler's NodeResourcesFit plugin, on a node as it is now. */
  checkRoom(pod: Workload, givesWay: GivesWay): FitCheck {
    const wanted = requestsOf(pod);
    return (node) => {
      const lacking = (others: readonly Traits[]): Request[] => {
        const used = others.flatMap(({ requests }) => requests);
        const total = ({ name, amount }: Request): number =>
          used.reduce((sum, each) => (each.name === name ? sum + each.amount : sum), amount);
        return wanted.filter((request) => total(request) > allocatableOf(node, request.name));
      };
      const all = [...(this.#byNode.get(node.name)?.values() ?? [])];
      const names = lacking(all).map(({ name }) => name);
      if (names.length === 0) return undefined;
      return { cause: 'room', names, givesWay: lacking(all.filter((each) => stays(each, givesWay))).length === 0 };
    };
  }
}
