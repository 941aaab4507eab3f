/** What other pods and workloads are to the pod set that is being judged. */
import { overlap } from '../../kube/claims.js';
import type { Cluster } from '../../state/cluster.js';
import type { Identity } from '../../kube/object.js';
import { pinOf } from '../../kube/placement.js';
import { evicts, priorityOf, type Priority } from '../priority.js';
import { copyFor, hasCopyFor } from '../../kube/workloads/copies.js';
import type { PodSet } from '../../kube/workloads/pod-set.js';
import { isWorkloadKind, type Workload } from '../../kube/workloads/workload.js';
import { footprintOf } from './ledger.js';
import type { Doubt, Obstacle, Rival } from './obstacle.js';
import type { Claimant, Cohort, Demand } from './port-index.js';

/** `leaving` pods hold nothing. */
export type Standing = 'own' | 'leaving' | Obstacle;

export class Standings {
  readonly #cluster: Cluster;
  readonly #workload: Workload;
  readonly #podSet: PodSet;
  /** The keys of the workload and of the workloads that own it. */
  readonly #family: readonly string[];
  #priority: Priority | undefined;

  constructor(cluster: Cluster, workload: Workload, podSet: PodSet) {
    this.#cluster = cluster;
    this.#workload = workload;
    this.#podSet = podSet;
    const owners = cluster.ledger.ancestorsOf(workload).filter(({ kindId }) => isWorkloadKind(kindId));
    this.#family = [workload, ...owners].map(({ key }) => key);
  }

  ofPods(cohort: Cohort): Standing {
    const { ledger } = this.#cluster;
    const ancestors = ledger.ancestorsOf(cohort);
    if (this.#isFamily([cohort.pod, ...ancestors])) return 'own';
    const claimant = ledger.claimantOf(cohort);
    if (claimant && ledger.isInFlux(claimant)) return 'leaving';

    const top = ancestors.findLast(({ kindId }) => isWorkloadKind(kindId));
    // A complete state keeps every workload with a claim. A missing owner was deleted, or has dropped its ports.
    const isOrphan = top !== undefined && !ledger.claimant(top.key) && this.#cluster.isComplete(top.kindId);
    const isUnwanted = claimant?.podSets.every(
      ({ claims, replicas }) => replicas === 0 || !overlap(claims, cohort.claims),
    );
    const doubt = isOrphan || isUnwanted ? 'passing' : this.#outranks(cohort.spec);
    return { who: top ?? cohort.pod, claims: cohort.claims, doubt, placed: true };
  }

  /** Undefined unless the demand came first and still has pods to place. `copy` is the label value of a copy. */
  ofDemand({ claimant, podSet: written }: Demand, copy: string): Rival | undefined {
    const { ledger } = this.#cluster;
    const isSibling = claimant.podSets === this.#workload.podSets;
    if (!isSibling) {
      if (!this.#cluster.cameFirst(claimant, this.#workload.key) || !ledger.counts(claimant)) return undefined;
      if (this.#isFamily([claimant, ...ledger.ancestorsOf(claimant)])) return undefined;
    }
    if (written.copies && !hasCopyFor(written, copy, this.#cluster)) return undefined;
    const podSet = written.copies ? copyFor(written, written.copies.label, copy) : written;
    const { placement, claims, mode, replicas } = podSet;
    if (!placement || replicas === 0) return undefined;

    const podsKey = !isSibling && ledger.isInFlux(claimant) ? undefined : claimant.key;
    const isAlone = claimant.podSets.length === 1 && !written.copies;
    if (isAlone && podsKey && mode !== 'daemon' && ledger.countPods(podsKey) >= replicas) return undefined;

    const doubt = isSibling ? undefined : (this.#doubtOf(claimant, podSet) ?? this.#outranks(podSet.spec));
    const fixed = mode === 'daemon' || pinOf(placement) !== undefined;
    return { who: claimant, claims, doubt, placed: false, podSet, placement, fixed, podsKey };
  }

  #isFamily(lineage: readonly Identity[]): boolean {
    return lineage.some(({ key }) => this.#family.includes(key));
  }

  #doubtOf(claimant: Claimant, { mode }: PodSet): Doubt | undefined {
    const { ledger, incomingIsTentative } = this.#cluster;
    const stored = ledger.stored(claimant.key);
    if (incomingIsTentative && stored !== claimant) {
      const sizeOf = ({ podSets }: Workload): string => podSets.map(({ replicas }) => replicas).join();
      const isUnchanged =
        stored && footprintOf(stored) === footprintOf(claimant) && sizeOf(stored) === sizeOf(claimant);
      if (!isUnchanged) return 'just-admitted';
    }
    return mode === 'cron' ? 'passing' : undefined;
  }

  #outranks(other: PodSet['spec']): Doubt | undefined {
    const { placement, spec } = this.#podSet;
    // Only the scheduler preempts for a port.
    if (placement?.bypassesScheduler) return undefined;
    this.#priority ??= priorityOf(spec, this.#cluster);
    const outcome = evicts(this.#priority, priorityOf(other, this.#cluster));
    return outcome === 'no' ? undefined : outcome === 'yes' ? 'evicted' : 'priority';
  }
}
