/** What other pods and workloads are to the judged workload: its own, on their way out, or in its way. */
import type { Identity } from '../../kube/object.js';
import { pinOf } from '../../kube/placement.js';
import { copyFor, type Schedulable, type WrittenPriority } from '../../kube/workloads/pod-set.js';
import { isWorkloadKind } from '../../kube/workloads/workload.js';
import { remember } from '../../text/memo.js';
import { hasCopyFor } from '../copies.js';
import type { Uncertainty } from '../filters/filter.js';
import type { JudgedWorkload } from '../judged.js';
import { evicts, priorityOf, type Priority } from '../priority.js';
import { NO_FREE_PORTS, type Blocker, type Rival } from './blocker.js';
import type { Demand } from './demand-index.js';
import type { Claimant } from './entries.js';
import type { PodGroup } from './port-index.js';
import { footprintOf, workloadTreeOf, type WorkloadTree } from './workload-tree.js';

/** Pods that are `leaving` hold nothing. */
export type Relation = 'own' | 'leaving' | Blocker;

/** Each answer is kept, so that one blocker is one object however many nodes it is met on. */
export class Relations {
  readonly #judged: JudgedWorkload;
  readonly #tree: WorkloadTree;
  /** Undefined for pods that bypass the scheduler, since only the scheduler preempts for a port. */
  readonly #priority: WrittenPriority | undefined;
  /** The keys of the workload and of the workloads that own it. */
  readonly #family: readonly string[];
  readonly #groups = new Map<PodGroup, Relation>();
  readonly #rivals = new Map<Demand, Map<string, Rival | undefined>>();
  readonly #claimants = new Map<Claimant, { uncertainty: Uncertainty | undefined } | undefined>();
  #resolvedPriority: Priority | undefined;

  constructor(judged: JudgedWorkload, priority: WrittenPriority | undefined) {
    this.#judged = judged;
    this.#tree = workloadTreeOf(judged.cluster);
    this.#priority = priority;
    const owners = this.#tree.ancestorsOf(judged.workload).filter(({ kindId }) => isWorkloadKind(kindId));
    this.#family = [judged.workload, ...owners].map(({ key }) => key);
  }

  toPods(group: PodGroup): Relation {
    let relation = this.#groups.get(group);
    if (!relation) this.#groups.set(group, (relation = this.#relationTo(group)));
    return relation;
  }

  /**
   * Undefined unless the demand came first and still has pods to place. For a pod set that has a copy for each value
   * of a node label, `copy` is that value.
   */
  toDemand(demand: Demand, copy = ''): Rival | undefined {
    const copies = remember(this.#rivals, demand, () => new Map<string, Rival | undefined>());
    return remember(copies, copy, () => this.#rivalOf(demand, copy));
  }

  #relationTo(group: PodGroup): Relation {
    const tree = this.#tree;
    const ancestors = tree.ancestorsOf(group);
    if (this.#isFamily([group.pod, ...ancestors])) return 'own';
    const claimant = tree.claimantOf(group);
    if (claimant && tree.isMoving(claimant)) return 'leaving';

    const { ports } = group.portClass;
    const top = ancestors.findLast(({ kindId }) => isWorkloadKind(kindId));
    // A complete state keeps every workload with a claim. A missing owner was deleted, or has dropped its ports.
    const isOrphan = top !== undefined && !tree.latest(top.key) && this.#judged.cluster.isComplete(top.kindId);
    const isUnwanted = claimant?.podSets.every(
      ({ hostPorts, replicas }) => replicas === 0 || !hostPorts.overlaps(ports),
    );
    const uncertainty = isOrphan || isUnwanted ? 'temporary' : this.#preemptionOf(group.priority);
    return { who: top ?? group.pod, ports, reason: NO_FREE_PORTS, uncertainty, isPlaced: true };
  }

  #rivalOf({ claimant, podSet: written }: Demand, copy: string): Rival | undefined {
    const { workload, cluster } = this.#judged;
    // The pod sets of one workload compete with each other too.
    const isSibling = claimant.podSets === workload.podSets;
    const competing = isSibling ? { uncertainty: undefined } : this.#competing(claimant);
    if (!competing || (written.copies && !hasCopyFor(written, copy, cluster))) return undefined;
    const podSet: Schedulable = written.copies ? copyFor(written, written.copies.label, copy) : written;
    const { placement, hostPorts: ports, mode, replicas } = podSet;
    if (!placement) return undefined;

    const podsKey = !isSibling && this.#tree.isMoving(claimant) ? undefined : claimant.key;
    const isOnlyPodSet = claimant.podSets.length === 1 && !written.copies;
    if (isOnlyPodSet && podsKey && mode !== 'daemon' && this.#tree.countPods(podsKey) >= replicas) return undefined;

    const uncertainty = isSibling
      ? undefined
      : (competing.uncertainty ?? (mode === 'cron' ? 'temporary' : this.#preemptionOf(podSet.priority)));
    return {
      who: claimant,
      ports,
      reason: NO_FREE_PORTS,
      uncertainty,
      isPlaced: false,
      podSet,
      eligibility: this.#judged.eligibilityOf(placement),
      hasNoChoice: mode === 'daemon' || pinOf(placement) !== undefined,
      podsKey,
    };
  }

  /** Undefined for a workload that does not compete with the judged one. The answer serves all of its pod sets. */
  #competing(claimant: Claimant): { uncertainty: Uncertainty | undefined } | undefined {
    const tree = this.#tree;
    return remember(this.#claimants, claimant, () => {
      if (!tree.cameFirst(claimant, this.#judged.workload.key) || !tree.standsAlone(claimant)) return undefined;
      if (this.#isFamily([claimant, ...tree.ancestorsOf(claimant)])) return undefined;
      return { uncertainty: this.#isUnconfirmed(claimant) ? 'just-admitted' : undefined };
    });
  }

  #isFamily(lineage: readonly Identity[]): boolean {
    return lineage.some(({ key }) => this.#family.includes(key));
  }

  /** Whether the claim rests on a version that was admitted a moment ago, and not on the stored one. */
  #isUnconfirmed(claimant: Claimant): boolean {
    const stored = this.#tree.stored(claimant.key);
    if (!this.#judged.cluster.incomingIsTentative || stored === claimant) return false;
    const sizeOf = ({ podSets }: Claimant): string => podSets.map(({ replicas }) => replicas).join();
    return !stored || footprintOf(stored) !== footprintOf(claimant) || sizeOf(stored) !== sizeOf(claimant);
  }

  #preemptionOf(other: WrittenPriority): Uncertainty | undefined {
    if (!this.#priority) return undefined;
    const { cluster } = this.#judged;
    this.#resolvedPriority ??= priorityOf(this.#priority, cluster);
    const outcome = evicts(this.#resolvedPriority, priorityOf(other, cluster));
    return outcome === 'no' ? undefined : outcome === 'yes' ? 'evicted' : 'unknown-priority';
  }
}
