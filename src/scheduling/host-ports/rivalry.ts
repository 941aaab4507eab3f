/** Capacity shared with workloads that want the same port and can choose among nodes. */
import { overlap, type Address } from '../../kube/claims.js';
import { matchesAny, type ClusterNode, type Nodes } from '../../kube/nodes.js';
import { eligibility } from '../../kube/placement.js';
import type { Contest } from './contest.js';
import { leftOver, type Group } from './matching.js';
import type { Rival } from './obstacle.js';

export interface Squeeze {
  /** Pods that find no node. */
  readonly missing: number;
  /** Those that take a node that the pods could have had. */
  readonly rivals: readonly Rival[];
}

export interface Terms {
  /** Whether a rival is to be reckoned with, given the nodes that it is eligible for. */
  readonly counts: (rival: Rival, eligible: readonly ClusterNode[]) => boolean;
  /** Rivals may also go to nodes that are offline. */
  readonly useOffline: boolean;
  /** Nodes on which the judged workload keeps a pod. */
  readonly kept: ReadonlySet<string>;
}

function unplacedPods({ podSet, podsKey, placement }: Rival, contest: Contest, nodes: Nodes): number {
  const pods = podsKey === undefined ? [] : contest.cluster.ledger.podsOf(podsKey).flatMap((group) => [...group]);
  const ours = pods.filter((pod) => {
    const node = nodes.named(pod.node);
    return overlap(pod.cohort.claims, podSet.claims) && (!node || matchesAny(node, placement.terms));
  });
  return podSet.replicas - ours.length;
}

function groupOf(rival: Rival, contest: Contest, nodes: Nodes, terms: Terms): Group<ClusterNode> | undefined {
  const { eligible, offline } = eligibility(rival.placement, nodes);
  const pods = unplacedPods(rival, contest, nodes);
  if (pods <= 0 || !terms.counts(rival, eligible)) return undefined;
  const isFree = (node: ClusterNode): boolean =>
    !terms.kept.has(node.name) &&
    contest.holdersOn(node.name, rival.claims).length === 0 &&
    !contest.obstaclesOn(node).some(({ claims, doubt }) => !doubt && overlap(claims, rival.claims));
  return { pods, nodes: [...eligible, ...(terms.useOffline ? offline : [])].filter(isFree) };
}

/** Everyone who wants one address excludes everyone else who does, so their pods and the nodes form a matching. */
function squeezeOn(address: Address, own: Group<ClusterNode>, contest: Contest, nodes: Nodes, terms: Terms): Squeeze {
  const groups = new Map<Rival, Group<ClusterNode> | undefined>();
  // A rival's other nodes bring in that rival's own rivals.
  const reached = new Set(own.nodes);
  for (const node of reached) {
    contest.rivalsNear(node, address, (rival) => {
      if (rival.fixed || groups.has(rival) || !matchesAny(node, rival.placement.terms)) return;
      const group = groupOf(rival, contest, nodes, terms);
      groups.set(rival, group);
      for (const other of group?.nodes ?? []) reached.add(other);
    });
  }
  const alone = Math.max(0, own.pods - own.nodes.length);
  const competing = [...groups.values()].filter((group) => group !== undefined);
  const missing = competing.length > 0 ? leftOver([...competing, own]) : alone;
  if (missing === alone) return { missing, rivals: [] };
  const wanted = new Set(own.nodes);
  return {
    missing,
    rivals: [...groups].filter(([, group]) => group?.nodes.some((node) => wanted.has(node))).map(([rival]) => rival),
  };
}

/**
 * The worst shortfall over the pod set's addresses. Rivals for different addresses may share a node, so each address
 * is matched on its own; that can miss a shortfall, but never invents one.
 */
export function squeeze(own: Group<ClusterNode>, contest: Contest, nodes: Nodes, terms: Terms): Squeeze {
  let worst: Squeeze = { missing: Math.max(0, own.pods - own.nodes.length), rivals: [] };
  if (contest.isUncontested || own.pods <= 0) return worst;
  for (const claim of contest.podSet.claims) {
    const hostIPs = new Set<string>();
    for (const node of own.nodes) {
      contest.rivalsNear(node, claim, ({ fixed, claims }) => {
        if (!fixed) for (const { id, hostIP } of claims) if (id === claim.id) hostIPs.add(claim.hostIP || hostIP);
      });
    }
    for (const hostIP of hostIPs) {
      // No real address is `*`, so that round has only the rivals that want every address.
      const result = squeezeOn({ id: claim.id, hostIP: hostIP || '*' }, own, contest, nodes, terms);
      if (result.missing > worst.missing) worst = result;
    }
  }
  return worst;
}
