/** Who holds or wants each host port. Only workloads with claims are kept. */
import { asString, at } from '../../text/value.js';
import type { Claim } from '../../kube/claims.js';
import { MultiMap, NestedMultiMap } from '../../text/multi-map.js';
import { HOSTNAME, NAME, type ClusterNode } from '../../kube/nodes.js';
import { identify, type Identity } from '../../kube/object.js';
import { fixedLabels } from '../../kube/placement.js';
import type { PodSet } from '../../kube/workloads/pod-set.js';
import { HASH_LABELS } from '../../kube/workloads/template.js';
import { isWorkloadKind, type Workload } from '../../kube/workloads/workload.js';

/** A workload in the state. Of two that want one port, the one with the lower `turn` asked first. */
export interface Claimant extends Workload {
  readonly turn: string;
}

/** What the pods of one ReplicaSet or DaemonSet have in common, so that thousands of them are weighed once. */
export interface Cohort {
  /** One of the pods. */
  readonly pod: Identity;
  readonly claims: readonly Claim[];
  readonly spec: PodSet['spec'];
  readonly owner: Identity | undefined;
  /** The Deployment or Rollout that the owner's name points to, for when the ReplicaSet itself is not known. */
  readonly grandparent: Identity | undefined;
}

/** A pod that is bound to a node, and has neither finished nor begun to terminate. */
export interface Holder {
  readonly key: string;
  readonly node: string;
  readonly turn: string;
  readonly cohort: Cohort;
}

/** Pods that are wanted, whether or not they exist yet. */
export interface Demand {
  readonly claimant: Claimant;
  readonly podSet: PodSet;
}

const ANYWHERE: [string, string] = ['', ''];
/** Labels that most of a fleet shares, and that would therefore index nothing. */
const BROAD = /kubernetes\.io\/|is-edge-worker$|^superedge\.io\//;

/** A label that every node of the pod set has, so that a question about one node skips demands on other nodes. */
function anchorOf({ placement }: PodSet): [label: string, value: string] {
  const fixed = placement ? [...fixedLabels(placement)] : [];
  const pin = fixed.find(([label]) => label === NAME || label === HOSTNAME);
  return pin ?? fixed.find(([label]) => !BROAD.test(label)) ?? ANYWHERE;
}

function grandparentOf({ owner, object }: Workload): Identity | undefined {
  if (owner?.kindId !== 'ReplicaSet.apps') return undefined;
  for (const [label, kindId] of HASH_LABELS) {
    const suffix = `-${asString(at(object, ['metadata', 'labels', label])) ?? '/'}`;
    if (owner.name.endsWith(suffix)) return identify(kindId, owner.namespace, owner.name.slice(0, -suffix.length));
  }
  // A state written by hand may leave the label out.
  const name = /^(.+)-[a-z0-9]{9,10}$/.exec(owner.name)?.[1];
  return name === undefined ? undefined : identify('Deployment.apps', owner.namespace, name);
}

function traitsOf({ claims, spec, grandparent }: Cohort): string {
  const addresses = claims.map(({ id, hostIP }) => id + hostIP);
  return JSON.stringify([addresses, spec.priority, spec.priorityClassName, grandparent?.key]);
}

export class PortIndex {
  readonly claimants = new Map<string, Claimant>();
  /** By port, then node. */
  readonly holders = new Map<string, Map<string, readonly Holder[]>>();
  /** By the key of the pod's owner, or of the pod itself if it has none. */
  readonly holdersByOwner = new MultiMap<string, Holder>();
  /** The keys of a workload's children, by its own key. */
  readonly children = new MultiMap<string, string>();
  /** The same, for ReplicaSets known only from their pods. */
  readonly impliedChildren = new MultiMap<string, string>();
  /** By port, then anchor. */
  readonly #demands = new Map<string, NestedMultiMap<Demand>>();
  readonly #holders = new Map<string, Holder>();
  readonly #demandsOf = new Map<string, Demand[]>();

  isClaimed(port: string): boolean {
    return this.holders.has(port) || this.#demands.has(port);
  }

  /** Calls back with every demand for the port that may reach the node, and possibly some that do not. */
  demandsNear(port: string, { labels }: Pick<ClusterNode, 'labels'>, visit: (demand: Demand) => void): void {
    const byAnchor = this.#demands.get(port);
    if (!byAnchor) return;
    for (const [label, byValue] of byAnchor.entries()) {
      const value = label === '' ? '' : labels.get(label);
      if (value !== undefined) byValue.get(value).forEach((demand) => visit(demand));
    }
  }

  addHolder(pod: Claimant, podSet: PodSet, node: string): void {
    const { kind, namespace, name, kindId, key, owner, turn } = pod;
    const { claims, spec } = podSet;
    const grandparent = grandparentOf(pod);
    const own: Cohort = { pod: { kind, namespace, name, kindId, key }, claims, spec, owner, grandparent };
    const [sibling] = owner && isWorkloadKind(owner.kindId) ? this.holdersByOwner.get(owner.key) : [];
    const holder = {
      key,
      node,
      turn,
      cohort: sibling && traitsOf(sibling.cohort) === traitsOf(own) ? sibling.cohort : own,
    };
    this.#holders.set(key, holder);
    for (const id of new Set(claims.map((claim) => claim.id))) {
      const byNode = this.holders.get(id) ?? new Map<string, readonly Holder[]>();
      this.holders.set(id, byNode.set(node, (byNode.get(node) ?? []).concat(holder)));
    }
    this.holdersByOwner.add(owner?.key ?? key, holder);
    if (owner && grandparent) this.impliedChildren.add(grandparent.key, owner.key);
  }

  addClaimant(claimant: Claimant): void {
    this.claimants.set(claimant.key, claimant);
    if (claimant.owner) this.children.add(claimant.owner.key, claimant.key);
    const demands = claimant.podSets
      .filter(({ replicas, placement }) => replicas > 0 && placement)
      .map((podSet) => ({ claimant, podSet }));
    this.#demandsOf.set(claimant.key, demands);
    for (const demand of demands) {
      const anchor = anchorOf(demand.podSet);
      for (const { id } of demand.podSet.claims) {
        const byAnchor = this.#demands.get(id) ?? new NestedMultiMap();
        this.#demands.set(id, byAnchor);
        byAnchor.add(...anchor, demand);
      }
    }
  }

  delete(key: string): void {
    const holder = this.#holders.get(key);
    if (holder) this.#deleteHolder(holder);
    const claimant = this.claimants.get(key);
    if (claimant) this.#deleteClaimant(claimant);
  }

  #deleteHolder(holder: Holder): void {
    const { key, node, cohort } = holder;
    const { claims, owner, grandparent } = cohort;
    this.#holders.delete(key);
    for (const { id } of claims) {
      const byNode = this.holders.get(id);
      const others = byNode?.get(node)?.filter((each) => each !== holder) ?? [];
      if (others.length > 0) byNode?.set(node, others);
      else if (byNode?.delete(node) && byNode.size === 0) this.holders.delete(id);
    }
    this.holdersByOwner.delete(owner?.key ?? key, holder);
    if (owner && grandparent && this.holdersByOwner.get(owner.key).size === 0) {
      this.impliedChildren.delete(grandparent.key, owner.key);
    }
  }

  #deleteClaimant({ key, owner }: Claimant): void {
    this.claimants.delete(key);
    if (owner) this.children.delete(owner.key, key);
    for (const demand of this.#demandsOf.get(key) ?? []) {
      const anchor = anchorOf(demand.podSet);
      for (const { id } of demand.podSet.claims) {
        const byAnchor = this.#demands.get(id);
        byAnchor?.delete(...anchor, demand);
        if (byAnchor?.size === 0) this.#demands.delete(id);
      }
    }
    this.#demandsOf.delete(key);
  }
}
