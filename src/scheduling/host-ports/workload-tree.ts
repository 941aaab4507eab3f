/** The workloads with host ports and who owns whom, so that a workload, its ReplicaSets and its pods count once. */
import { identityOfKey, type Identity } from '../../kube/object.js';
import { signatureOf } from '../../kube/placement.js';
import type { Schedulable } from '../../kube/workloads/pod-set.js';
import type { Cluster } from '../../state/cluster.js';
import { remember } from '../../text/memo.js';
import type { Claimant } from './entries.js';
import { portIndexOf, type Holder, type PortIndex } from './port-index.js';
import { isEarlier } from './queue.js';

/** Owner references can form a loop. No real chain is longer than grid, Deployment, ReplicaSet, pod. */
const MAX_GENERATIONS = 6;

interface Owned {
  readonly owner: Identity | undefined;
  readonly grandparent?: Identity | undefined;
}

/** Changes when the workload's pods would have to move. It leaves out the replica count and the image. */
export function footprintOf({ podSets }: Claimant): string {
  return JSON.stringify(
    podSets.map(({ hostPorts, placement, copies }) => [hostPorts.key, placement && signatureOf(placement), copies]),
  );
}

function placesOf({ podSets }: Claimant): string {
  return JSON.stringify(podSets.map(({ placement, copies }) => [placement && signatureOf(placement), copies]));
}

export class WorkloadTree {
  /** The index of what the cluster holds now. Only it has bound pods. */
  readonly index: PortIndex;
  readonly knowsPods: boolean;
  readonly #cluster: Cluster;
  readonly #withoutPorts = new Map<Claimant, Claimant>();
  readonly #children = new Map<string, readonly Claimant[]>();
  readonly #pods = new Map<string, readonly ReadonlySet<Holder>[]>();
  readonly #podCounts = new Map<string, number>();
  readonly #withPods = new Map<string, boolean>();
  readonly #moving = new Map<Claimant, boolean>();

  constructor(cluster: Cluster) {
    this.index = cluster.stored.index(portIndexOf(cluster));
    this.knowsPods = cluster.knows('Pod');
    this.#cluster = cluster;
  }

  /** The version that the cluster holds now. */
  stored(key: string): Claimant | undefined {
    const claimant = this.index.claimants.get(key);
    return claimant && this.#cluster.knows(claimant.kindId) ? claimant : undefined;
  }

  /** The incoming version, or else the stored one. It has no pod sets if the incoming one gives up all its ports. */
  latest(key: string): Claimant | undefined {
    const stored = this.stored(key);
    for (const store of this.#cluster.incoming) {
      const incoming = store.index(portIndexOf(this.#cluster)).claimants.get(key);
      if (incoming) return incoming;
      if (!store.has(stored ?? identityOfKey(key))) continue;
      return stored && remember(this.#withoutPorts, stored, () => ({ ...stored, podSets: [] }));
    }
    return stored;
  }

  /** Whether the workload's demand stands by itself: it is the latest version, and no owner's demand includes it. */
  standsAlone(claimant: Claimant): boolean {
    return this.latest(claimant.key) === claimant && this.#placingOwner(claimant) === undefined;
  }

  /** The workload whose demand these pods satisfy. */
  claimantOf({ owner, grandparent }: Owned): Claimant | undefined {
    let claimant = (owner && this.latest(owner.key)) ?? (grandparent && this.latest(grandparent.key));
    for (let step = 0; claimant && step < MAX_GENERATIONS; step++) {
      const above = this.#placingOwner(claimant);
      if (!above) break;
      claimant = above;
    }
    return claimant;
  }

  /** An object's owners, nearest first, as far as they are known. */
  ancestorsOf({ owner, grandparent }: Owned): Identity[] {
    const ancestors: Identity[] = [];
    for (let next = owner; next && ancestors.length < MAX_GENERATIONS;) {
      ancestors.push(next);
      const known = this.latest(next.key);
      next = known ? known.owner : next === owner ? grandparent : undefined;
    }
    return ancestors;
  }

  /** Stored workloads that this one owns directly: its ReplicaSets, or its pods that have no node yet. */
  childrenOf(key: string): readonly Claimant[] {
    return remember(this.#children, key, () =>
      [...this.index.children.get(key)].map((child) => this.stored(child)).filter((each) => each !== undefined),
    );
  }

  /** The bound pods of a workload and of its descendants, in sets so that counting them is cheap. */
  podsOf(key: string): readonly ReadonlySet<Holder>[] {
    if (!this.knowsPods) return [];
    const { children, impliedChildren, holdersByOwner } = this.index;
    return remember(this.#pods, key, () => {
      const family = new Set<string>().add(key);
      for (const member of family) {
        for (const child of children.get(member)) family.add(child);
        for (const child of impliedChildren.get(member)) if (!this.latest(child)) family.add(child);
      }
      return Array.from(family, (member) => holdersByOwner.get(member));
    });
  }

  countPods(key: string): number {
    return remember(this.#podCounts, key, () => this.podsOf(key).reduce((sum, pods) => sum + pods.size, 0));
  }

  /** Whether `countPods` is above 0. One pod settles that, and a workload may have a child on each of thousands of sites. */
  hasPods(key: string): boolean {
    const { children, holdersByOwner } = this.index;
    const leadsToPod = (member: string, generations: number): boolean => {
      if (holdersByOwner.get(member).size > 0) return true;
      if (generations > 0)
        for (const child of children.get(member)) if (leadsToPod(child, generations - 1)) return true;
      return false;
    };
    return (
      this.knowsPods && remember(this.#withPods, key, () => leadsToPod(key, MAX_GENERATIONS) || this.countPods(key) > 0)
    );
  }

  /**
   * Whether the workload's pods are about to move or to be cut back. Which of them will stay cannot be known, so
   * they hold nothing, and all of its replicas count as not yet placed.
   */
  isMoving(claimant: Claimant): boolean {
    return remember(this.#moving, claimant, () => {
      const stored = this.stored(claimant.key);
      // Pods that outlive their template stay, but a DaemonSet still takes them off nodes that it no longer selects.
      const compare = claimant.podSets.some((each) => each.keepsOldPods) ? placesOf : footprintOf;
      if (stored && stored !== claimant && compare(stored) !== compare(claimant)) return true;
      const [podSet] = claimant.podSets;
      if (!podSet || claimant.podSets.length > 1 || podSet.copies || podSet.mode !== 'service') return false;
      return podSet.placement !== undefined && this.countPods(claimant.key) > podSet.replicas;
    });
  }

  /** Whether the workload leaves its old pods running, and none of them has these ports of its new template. */
  awaitsReplacement(key: string, { keepsOldPods, hostPorts }: Schedulable): boolean {
    if (!keepsOldPods || !this.hasPods(key)) return false;
    return !this.podsOf(key).some((pods) => [...pods].some(({ group }) => hostPorts.overlaps(group.portClass.ports)));
  }

  /** Whether the claimant asked for its ports before the judged workload, which has this key, did. */
  cameFirst(claimant: Pick<Claimant, 'key' | 'position'>, key: string): boolean {
    const { judging, isElsewhere } = this.#cluster.layers;
    // At admission the judged workload is in no store, and comes after all others.
    const judged = judging === 'stored' ? this.index.claimants.get(key) : judging && this.latest(key);
    const isQueued = judged !== undefined && (judging === 'stored' || judged !== this.stored(key));
    return (!isQueued || isEarlier(claimant.position, judged.position)) && !isElsewhere?.(claimant.key);
  }

  /** The owner, if its own pod sets say where its children's pods go, or that they are to give up their ports. */
  #placingOwner({ owner }: Owned): Claimant | undefined {
    const above = owner && this.latest(owner.key);
    return above && (above.podSets.length === 0 || above.podSets.some(({ placement }) => placement))
      ? above
      : undefined;
  }
}

export function workloadTreeOf(cluster: Cluster): WorkloadTree {
  return cluster.derive(makeTree);
}

function makeTree(cluster: Cluster): WorkloadTree {
  return new WorkloadTree(cluster);
}
