/** The stored and the incoming claims as one view, in which a workload, its ReplicaSets and its pods count once. */
import type { ClusterNode } from '../../kube/nodes.js';
import type { Identity } from '../../kube/object.js';
import { signatureOf } from '../../kube/placement.js';
import type { Workload } from '../../kube/workloads/workload.js';
import type { Claimant, Cohort, Demand, Holder, PortIndex } from './port-index.js';

/** Owner references can form a loop. No real chain is longer than grid, Deployment, ReplicaSet, pod. */
const MAX_GENERATIONS = 6;

/** Changes when the workload's pods would have to move: it leaves out the replica count and the image. */
export function footprintOf({ podSets }: Workload): string {
  return JSON.stringify(
    podSets.map(({ claims, placement, copies }) => [
      claims.map(({ id, hostIP }) => id + hostIP).sort(),
      placement && signatureOf(placement),
      copies,
    ]),
  );
}

export class Ledger {
  readonly #stored: PortIndex;
  readonly #incoming: PortIndex | undefined;
  readonly #knows: (kindId: string) => boolean;

  constructor(stored: PortIndex, incoming: PortIndex | undefined, knows: (kindId: string) => boolean) {
    this.#stored = stored;
    this.#incoming = incoming;
    this.#knows = knows;
  }

  get knowsPods(): boolean {
    return this.#knows('Pod');
  }

  isClaimed(port: string): boolean {
    return this.#stored.isClaimed(port) || (this.#incoming?.isClaimed(port) ?? false);
  }

  stored(key: string): Claimant | undefined {
    const claimant = this.#stored.claimants.get(key);
    return claimant && this.#knows(claimant.kindId) ? claimant : undefined;
  }

  claimant(key: string): Claimant | undefined {
    return this.#incoming?.claimants.get(key) ?? this.stored(key);
  }

  /** By node. */
  holdersOf(port: string): ReadonlyMap<string, readonly Holder[]> | undefined {
    return this.knowsPods ? this.#stored.holders.get(port) : undefined;
  }

  /** Includes demands that are replaced or spoken for; `counts` tells. */
  demandsNear(port: string, node: Pick<ClusterNode, 'labels'>, visit: (demand: Demand) => void): void {
    this.#stored.demandsNear(port, node, visit);
    this.#incoming?.demandsNear(port, node, visit);
  }

  /** Whether this is the current version of a workload whose pods no owner already accounts for. */
  counts(claimant: Claimant): boolean {
    return this.claimant(claimant.key) === claimant && this.#speaker(claimant.owner) === undefined;
  }

  /** The owner, if its own pod sets say where its children's pods go. */
  #speaker(owner: Identity | undefined): Claimant | undefined {
    const claimant = owner && this.claimant(owner.key);
    return claimant?.podSets.some(({ placement }) => placement) || claimant?.podSets.length === 0
      ? claimant
      : undefined;
  }

  /** The workload whose demand this pod satisfies. */
  claimantOf({ owner, grandparent }: Cohort): Claimant | undefined {
    let claimant = (owner && this.claimant(owner.key)) ?? (grandparent && this.claimant(grandparent.key));
    for (let step = 0; claimant && step < MAX_GENERATIONS; step++) {
      const speaker = this.#speaker(claimant.owner);
      if (!speaker) break;
      claimant = speaker;
    }
    return claimant;
  }

  /** An object's owners, nearest first, as far as they are known. */
  ancestorsOf({ owner, grandparent }: { owner: Identity | undefined; grandparent?: Identity | undefined }): Identity[] {
    const ancestors: Identity[] = [];
    for (let next = owner; next && ancestors.length < MAX_GENERATIONS;) {
      ancestors.push(next);
      const known = this.claimant(next.key);
      next = known ? known.owner : next === owner ? grandparent : undefined;
    }
    return ancestors;
  }

  /** The bound pods of a workload and of its descendants, in groups so that counting them is cheap. */
  podsOf(key: string): ReadonlySet<Holder>[] {
    if (!this.knowsPods) return [];
    const { children, impliedChildren, holdersByOwner } = this.#stored;
    const family = new Set<string>().add(key);
    const groups: ReadonlySet<Holder>[] = [];
    for (const member of family) {
      groups.push(holdersByOwner.get(member));
      for (const child of children.get(member)) family.add(child);
      for (const child of impliedChildren.get(member)) if (!this.claimant(child)) family.add(child);
    }
    return groups;
  }

  countPods(key: string): number {
    return this.podsOf(key).reduce((sum, group) => sum + group.size, 0);
  }

  /** Stored workloads that this one owns directly: its ReplicaSets, or its pods that have no node yet. */
  childrenOf(key: string): Claimant[] {
    return [...this.#stored.children.get(key)].flatMap((child) => this.stored(child) ?? []);
  }

  /**
   * Whether the workload's pods are about to move or to be cut back. Which of them will stay cannot be known, so
   * they hold nothing, and all of its replicas count as not yet placed.
   */
  isInFlux(claimant: Claimant): boolean {
    const stored = this.stored(claimant.key);
    if (stored && stored !== claimant && footprintOf(stored) !== footprintOf(claimant)) return true;
    const [podSet, ...others] = claimant.podSets;
    if (!podSet || others.length > 0 || podSet.copies || podSet.mode !== 'service') return false;
    return podSet.placement !== undefined && this.countPods(claimant.key) > podSet.replicas;
  }
}
