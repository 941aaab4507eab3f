/** One pod set's view of the fleet, node by node: which pods are its own, and who else holds or wants its ports. */
import { wants, type Address } from '../../kube/claims.js';
import type { Cluster } from '../../state/cluster.js';
import type { ClusterNode } from '../../kube/nodes.js';
import { isEligible } from '../../kube/placement.js';
import type { PodSet } from '../../kube/workloads/pod-set.js';
import type { Workload } from '../../kube/workloads/workload.js';
import { isFirm, type Obstacle, type Rival } from './obstacle.js';
import { PortIndex, type Cohort, type Demand, type Holder } from './port-index.js';
import { Standings, type Standing } from './standing.js';

/** An address, with the pods that have its port on each node. */
interface Port {
  readonly address: Address;
  readonly holders: ReadonlyMap<string, readonly Holder[]> | undefined;
}

const NONE: readonly never[] = [];

const ownIndexes = new WeakMap<Workload, PortIndex>();

/** A workload's own pod sets, indexed once for all of them: it may have one for each of a thousand sites. */
function indexOf(workload: Workload): PortIndex {
  let index = ownIndexes.get(workload);
  if (!index) {
    ownIndexes.set(workload, (index = new PortIndex()));
    index.addClaimant({ ...workload, turn: '' });
  }
  return index;
}

export class Contest {
  readonly cluster: Cluster;
  readonly workload: Workload;
  readonly podSet: PodSet;
  readonly #standings: Standings;
  /** The pod set's ports that anyone has a claim to. */
  readonly #contested: readonly Port[];
  /** Pod sets of the same workload compete too. Each is judged against those written before it. */
  readonly #siblings: { readonly index: PortIndex; readonly position: number } | undefined;
  readonly #cohorts = new Map<Cohort, Standing>();
  readonly #rivals = new Map<PodSet, Map<string, Rival | undefined>>();

  constructor(cluster: Cluster, workload: Workload, podSet: PodSet) {
    this.cluster = cluster;
    this.workload = workload;
    this.podSet = podSet;
    this.#standings = new Standings(cluster, workload, podSet);
    // A copy shares its claims with the pod set that it was made from.
    const position = workload.podSets.findIndex(({ claims }) => claims === podSet.claims);
    this.#siblings = position > 0 ? { index: indexOf(workload), position } : undefined;
    this.#contested = this.#portsOf(podSet.claims.filter(({ id }) => position > 0 || cluster.ledger.isClaimed(id)));
  }

  /** No pod or workload anywhere has any of these ports. */
  get isUncontested(): boolean {
    return this.#contested.length === 0;
  }

  /** Whether the workload has a pod with one of these ports on the node, and no other pod had it first. */
  hasOwnPodOn(node: string): boolean {
    let first: Holder | undefined;
    for (const { address, holders } of this.#contested) {
      for (const holder of holders?.get(node) ?? NONE) {
        const counts = wants(holder.cohort.claims, address) && this.#standingOf(holder) !== 'leaving';
        if (counts && (!first || holder.turn < first.turn)) first = holder;
      }
    }
    return first !== undefined && this.#standingOf(first) === 'own';
  }

  /** Other workloads' pods on the node that hold one of these addresses, or else one of the pod set's own. */
  holdersOn(node: string, addresses?: readonly Address[]): readonly Obstacle[] {
    let found: readonly Obstacle[] = NONE;
    for (const { address, holders } of addresses ? this.#portsOf(addresses) : this.#contested) {
      for (const holder of holders?.get(node) ?? NONE) {
        if (!wants(holder.cohort.claims, address)) continue;
        const standing = this.#standingOf(holder);
        if (typeof standing === 'string') continue;
        if (found === NONE) found = [standing];
        else if (!found.includes(standing)) found = [...found, standing];
      }
    }
    return found;
  }

  /** Whatever keeps the pod set off the node: pods that are there, and pods that can go nowhere else. */
  obstaclesOn(node: ClusterNode): readonly Obstacle[] {
    const holders = this.holdersOn(node.name);
    if (isFirm(holders)) return holders;
    let found = holders;
    for (const { address } of this.#contested) {
      this.rivalsNear(node, address, (rival) => {
        if (!rival.fixed || found.includes(rival) || !isEligible(rival.placement, node)) return;
        // A rival that already has a pod here, or is itself kept off, adds nothing.
        if (this.holdersOn(node.name, rival.claims).length === 0 && !this.hasOwnPodOn(node.name))
          found = [...found, rival];
      });
    }
    return found;
  }

  /** Calls back with the demands for the address that came first and may reach the node. */
  rivalsNear(node: Pick<ClusterNode, 'labels'>, address: Address, visit: (rival: Rival) => void): void {
    const consider = (demand: Demand): void => {
      const label = demand.podSet.copies?.label;
      const copy = label === undefined ? '' : node.labels.get(label);
      const rival = copy === undefined ? undefined : this.#rivalOf(demand, copy);
      if (rival && wants(rival.claims, address)) visit(rival);
    };
    this.cluster.ledger.demandsNear(address.id, node, consider);
    this.#siblings?.index.demandsNear(address.id, node, (demand) => {
      if (this.workload.podSets.indexOf(demand.podSet) < (this.#siblings?.position ?? 0)) consider(demand);
    });
  }

  #portsOf(addresses: readonly Address[]): Port[] {
    return addresses.map((address) => ({ address, holders: this.cluster.ledger.holdersOf(address.id) }));
  }

  #standingOf({ cohort }: Holder): Standing {
    let standing = this.#cohorts.get(cohort);
    if (!standing) this.#cohorts.set(cohort, (standing = this.#standings.ofPods(cohort)));
    return standing;
  }

  #rivalOf(demand: Demand, copy: string): Rival | undefined {
    const copies = this.#rivals.get(demand.podSet) ?? new Map<string, Rival | undefined>();
    if (!copies.has(copy)) this.#rivals.set(demand.podSet, copies.set(copy, this.#standings.ofDemand(demand, copy)));
    return copies.get(copy);
  }
}
