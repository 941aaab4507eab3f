/**
 * What becomes of a node's pods when it is cordoned and they are evicted. They ran side by side, so their host ports
 * and their anti-affinity do not collide, and each can be placed without regard to the others.
 */
import { CORDON, type ClusterNode } from '../kube/nodes.js';
import { identityOfKey, isTerminating, type Identity } from '../kube/object.js';
import { readPodSet, type PodSet } from '../kube/workloads/pod-set.js';
import { isMirrorPod, readWorkload, trimWorkload, workloadIn, type Workload } from '../kube/workloads/workload.js';
import type { Cluster } from '../state/cluster.js';
import type { Resource } from '../state/resource.js';
import { isSnapshotHeader } from '../state/snapshot.js';
import { stubOf } from '../state/trim.js';
import { asString } from '../text/value.js';
import { BoundPods } from './bound-pods.js';
import { expandCopies } from './copies.js';
import { judgeWorkload } from './filters/index.js';
import type { Fleet } from './fleet.js';
import type { Holder } from './host-ports/port-index.js';
import { holderOf, holdersOf } from './host-ports/waiting-pods.js';
import { workloadTreeOf } from './host-ports/workload-tree.js';
import type { JudgedPods } from './judged.js';
import { evicts, priorityOf } from './priority.js';

/**
 * `stranded`: no node takes the pod's replacement. `preempts`: one does, once the scheduler has evicted another pod.
 * `returns`: only the drained node does, since the pod ignores a cordon. `lost`: no controller makes a replacement.
 */
export type Fate = 'stranded' | 'preempts' | 'returns' | 'lost';

/** A pod that does not simply move to another node. */
export interface Displaced {
  /** The pod's topmost owner that the state has, or the pod itself. */
  readonly workload: Workload;
  /** Undefined when the state has the workload and none of its pods. */
  readonly pod: string | undefined;
  readonly fate: Fate;
  /** The replacement. */
  readonly pods: JudgedPods;
  /** The other nodes that it is eligible for, and that anti-affinity keeps it off. */
  readonly repelling: readonly ClusterNode[];
  /** The rest of those nodes. All of them have one of its host ports taken. */
  readonly others: readonly ClusterNode[];
  /** The workloads that hold its ports on those nodes. */
  readonly holders: readonly Identity[];
}

type Outcome = Pick<Displaced, 'fate' | 'repelling' | 'others' | 'holders'>;

const LOST: Outcome = { fate: 'lost', repelling: [], others: [], holders: [] };

/** Collects what a drain needs as a cluster is read, since the store keeps only the pods that have host ports. */
export class Drain {
  readonly nodeName: string;
  readonly #podsOnNode = new Map<string, Workload>();
  /** Every workload but the pods, by key. */
  readonly #controllers = new Map<string, Workload>();
  readonly #ownersOfPods = new Set<string>();
  readonly #podsElsewhere = new BoundPods();
  /** A snapshot drops most labels of a pod, without which no rule of anti-affinity can be applied. */
  #hasLabels = true;

  constructor(nodeName: string) {
    this.nodeName = nodeName;
  }

  see(resource: Resource): void {
    if (isSnapshotHeader(resource.object)) this.#hasLabels = false;
    const workload = isTerminating(resource.object) ? undefined : resource.derive(workloadIn);
    if (!workload) return;
    const { key, kindId, owner, object, podSets } = workload;
    if (kindId !== 'Pod') {
      this.#controllers.set(key, readWorkload(stubOf(object, trimWorkload(workload, 'none'))) ?? workload);
      return;
    }
    if (owner) this.#ownersOfPods.add(owner.key);
    // As in k8s.io/kubectl pkg/drain/filters.go, the pods of DaemonSets and mirror pods stay.
    const stays = owner?.kindId === 'DaemonSet.apps' || owner?.kindId === 'Node' || isMirrorPod(object);
    const [podSet] = podSets;
    const node = podSet?.replicas ? asString(podSet.spec.nodeName) : undefined;
    if (node === this.nodeName && !stays) this.#podsOnNode.set(key, workload);
    if (node !== this.nodeName && node !== undefined && this.#hasLabels) this.#podsElsewhere.add(workload, node);
  }

  /** The pods that the drain evicts, each with its topmost owner. */
  get evicted(): { pod: Workload; top: Workload }[] {
    return Array.from(this.#podsOnNode.values(), (pod) => ({ pod, top: this.#topOf(pod) }));
  }

  displaced(node: ClusterNode, fleet: Fleet, cluster: Cluster): Displaced[] {
    const ofPods = this.evicted.flatMap(({ pod, top }): Displaced | [] => {
      const pods = judgeWorkload(top, cluster).pods(this.#replacementOf(pod));
      if (!pods) return [];
      const repels = pods.placement.bypassesScheduler ? undefined : this.#podsElsewhere.repels(pod, fleet);
      const placed = pod.owner ? place(pods, node, fleet, repels) : LOST;
      return placed ? { workload: top, pod: pod.name, pods, ...placed } : [];
    });
    return [...ofPods, ...this.#confinedWithoutPods(node, fleet, cluster)];
  }

  /** A snapshot has no pods without host ports. A workload that can run nowhere else must still have them here. */
  #confinedWithoutPods(node: ClusterNode, fleet: Fleet, cluster: Cluster): Displaced[] {
    const owners = [...this.#ownersOfPods].flatMap((key) => this.#controllers.get(key) ?? []);
    const withPods = new Set(owners.map((owner) => this.#topOf(owner)));
    const withoutPods = [...this.#controllers.values()].filter(
      (each) => this.#topOf(each) === each && !withPods.has(each) && workloadTreeOf(cluster).countPods(each.key) === 0,
    );
    return withoutPods.flatMap((workload) =>
      expandCopies(workload.podSets, cluster).flatMap((podSet): Displaced | [] => {
        const isRunning = podSet.mode === 'service' && podSet.replicas > 0;
        const pods = isRunning ? judgeWorkload(workload, cluster).pods(podSet) : undefined;
        const isConfined = pods?.eligibility.admits(node) && pods.eligibility.nodesIn(fleet).eligible.length === 1;
        const placed = pods && isConfined ? place(pods, node, fleet) : undefined;
        return pods && placed ? { workload, pod: undefined, pods, ...placed } : [];
      }),
    );
  }

  #topOf(workload: Workload): Workload {
    // Owner references can form a loop, which a set ends.
    const line = new Set([workload]);
    for (const { owner } of line) line.add((owner && this.#controllers.get(owner.key)) ?? workload);
    return [...line].at(-1) ?? workload;
  }

  /** The pod shows what admission plugins add to its template. Only the template shows who set `nodeName`. */
  #replacementOf({ owner, podSets: [own] }: Workload): PodSet {
    const [template] = (owner && this.#controllers.get(owner.key)?.podSets) ?? [];
    if (template && (template.keepsOldPods === true || template.placement?.bypassesScheduler)) return template;
    return readPodSet({ spec: { ...own?.spec, nodeName: undefined } }, [], { mode: 'service', replicas: 1 });
  }
}

/** Undefined when another node takes the pod as it is. */
function place(
  pods: JudgedPods,
  drained: ClusterNode,
  fleet: Fleet,
  repels: (node: ClusterNode) => boolean = () => false,
): Outcome | undefined {
  const { judged, podSet, eligibility } = pods;
  const { cluster } = judged;
  const tree = workloadTreeOf(cluster);
  const eligible = eligibility.nodesIn(fleet).eligible.filter((node) => node !== drained);
  const others = eligible.filter((node) => !repels(node));
  const inTheWay = others.map(({ name }) => holdersOf(podSet.hostPorts, name, tree));
  if (inTheWay.some((holders) => holders.length === 0)) return undefined;

  const priority = priorityOf(podSet.priority, cluster);
  const givesWay = ({ group }: Holder): boolean => evicts(priority, priorityOf(group.priority, cluster)) === 'yes';
  const preemptible = inTheWay.filter((holders) => holders.every(givesWay));
  const mayReturn = eligibility.admits(cordoned(drained)) && !repels(drained);
  const fate = mayReturn ? 'returns' : preemptible.length > 0 ? 'preempts' : 'stranded';
  const groups = new Set((fate === 'preempts' ? preemptible : inTheWay).flat().map(({ group }) => group));
  const holders = new Set(Array.from(groups, (group) => holderOf(group, tree).key));
  return { fate, repelling: eligible.filter(repels), others, holders: [...holders].map(identityOfKey) };
}

export function cordoned(node: ClusterNode): ClusterNode {
  return { ...node, taints: [...node.taints, { key: CORDON, value: '', effect: 'NoSchedule' }] };
}
