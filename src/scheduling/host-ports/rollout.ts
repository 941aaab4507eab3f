/** Whether a rolling update can finish, as the Deployment and DaemonSet controllers would drive it. */
import { asInteger } from '../../text/value.js';
import { wants, type Claim } from '../../kube/claims.js';
import type { Cluster } from '../../state/cluster.js';
import { selectsEdge, type NodeRoles } from '../../kube/node-roles.js';
import { matchesAny, type ClusterNode, type Nodes } from '../../kube/nodes.js';
import { eligibility, isEligible, pinOf, signatureOf, type Placement } from '../../kube/placement.js';
import { evicts, priorityOf } from '../priority.js';
import type { PodSet, Surge } from '../../kube/workloads/pod-set.js';
import { fingerprintOf } from '../../kube/workloads/template.js';
import type { Workload } from '../../kube/workloads/workload.js';
import { Contest } from './contest.js';
import { isFirm } from './obstacle.js';

export interface Stall {
  /** A port that the old pods hold and the new pods want. */
  readonly claim: Claim;
  /** The nodes that the new pods could use if the old ones left. Empty when the fleet is not known. */
  readonly nodes: readonly { readonly name: string }[];
  /** How many pods the strategy lets be unavailable. */
  readonly maxUnavailable: number;
  /** It happens on edge nodes, in whatever order the controller stops pods, and nothing is about to give way. */
  readonly certain: boolean;
}

function scaled(value: unknown, total: number, round: (count: number) => number): number | undefined {
  const percent = typeof value === 'string' ? /^(\d+)%$/.exec(value)?.[1] : undefined;
  return percent === undefined ? asInteger(value) : round((Number(percent) * total) / 100);
}

/** maxSurge rounds up and maxUnavailable rounds down. If both come to 0, one pod may be unavailable. */
function unavailableBudget({ maxSurge, maxUnavailable }: Surge, replicas: number): number | undefined {
  const surge = scaled(maxSurge, replicas, Math.ceil);
  const unavailable = scaled(maxUnavailable, replicas, Math.floor);
  if (surge === undefined || unavailable === undefined) return undefined;
  return surge === 0 && unavailable === 0 ? 1 : Math.min(unavailable, replicas);
}

type Placed = PodSet & { readonly placement: Placement };

interface Update {
  readonly cluster: Cluster;
  readonly workload: Workload;
  readonly before: Placed;
  readonly after: Placed;
  readonly roles: NodeRoles;
}

type Outcome = Pick<Stall, 'nodes' | 'certain'> | undefined;

/**
 * Whether the old pods that have no node are known to be held up, as by a lack of CPU or by a quota. They then hold no
 * port, and the update may be the very one that mends them. A workload with no pods at all yet is taken to get them.
 */
function cannotStart({ cluster, workload }: Update): boolean {
  const { ledger } = cluster;
  const isWaiting = ({ kindId, key }: Workload): boolean =>
    kindId === 'Pod' || cluster.isComplete('Pod') || ledger.childrenOf(key).length > 0;
  return ledger.childrenOf(workload.key).some(isWaiting);
}

/** A surging DaemonSet starts the new pod beside the old one, so every node that has an old pod stalls. */
function daemonStall({ before, after, roles }: Update, nodes: Nodes | undefined): Outcome {
  if (!nodes) {
    const same = after.placement.terms.length > 0 && signatureOf(before.placement) === signatureOf(after.placement);
    return same ? { nodes: [], certain: selectsEdge(after.placement.terms, roles) } : undefined;
  }
  const shared = eligibility(after.placement, nodes).eligible.filter((node) => isEligible(before.placement, node));
  if (shared.length === 0) return undefined;
  return { nodes: shared, certain: shared.some((node) => matchesAny(node, roles.edge)) };
}

/** The nodes of the old pods, once the controller has scaled the old ReplicaSet to the new count, as it does first. */
function oldPods(update: Update, nodes: Nodes): { running: Set<string>; open: string[] } {
  const contest = new Contest(update.cluster, update.workload, update.before);
  const running = new Set<string>();
  const open: string[] = [];
  for (const node of nodes.select(update.before.placement.terms)) {
    if (contest.hasOwnPodOn(node.name)) running.add(node.name);
    else if (isEligible(update.before.placement, node) && contest.obstaclesOn(node).length === 0) open.push(node.name);
  }
  return { running, open };
}

/**
 * The controller stops an old pod only while more than `replicas - maxUnavailable` pods are available. So it goes on
 * exactly when the nodes that new pods can use, with old pods running elsewhere, come to more than that.
 */
function deploymentStall(update: Update, nodes: Nodes | undefined, minAvailable: number): Outcome {
  const { cluster, workload, before, after, roles } = update;
  if (!nodes) {
    const pin = pinOf(after.placement);
    if (pin === undefined || pin !== pinOf(before.placement) || minAvailable < 1) return undefined;
    return { nodes: [{ name: pin }], certain: selectsEdge(after.placement.terms, roles) };
  }
  const contest = new Contest(cluster, workload, after);
  const isUsable = (node: ClusterNode): boolean => contest.obstaclesOn(node).length === 0;
  let seen = 0;
  if (
    nodes.some(
      after.placement.terms,
      (node) => isEligible(after.placement, node) && isUsable(node) && ++seen > minAvailable,
    )
  ) {
    return undefined;
  }

  const { eligible, offline } = eligibility(after.placement, nodes);
  const usable = new Set(eligible.filter(isUsable).map(({ name }) => name));
  const { running, open } = oldPods(update, nodes);
  const inside = (names: Iterable<string>): number => [...names].filter((name) => usable.has(name)).length;
  const settled = cannotStart(update) ? before.replicas : running.size;
  const added = Math.min(Math.max(0, after.replicas - settled), open.length);
  if (inside(running) + Math.min(added, inside(open)) === 0) return undefined;

  // Old pods on other nodes keep the count up, and may happen to be stopped last.
  const elsewhere = running.size - inside(running) + Math.min(added, open.length - inside(open));
  const mayGiveWay = (node: ClusterNode): boolean =>
    !usable.has(node.name) && !running.has(node.name) && !isFirm(contest.obstaclesOn(node));
  const spare = elsewhere + [...eligible, ...offline].filter(mayGiveWay).length;
  const allEdge = eligible.every((node) => matchesAny(node, roles.edge));
  return {
    nodes: eligible.filter(({ name }) => usable.has(name)),
    certain: allEdge && usable.size + spare <= minAvailable,
  };
}

const isPlaced = (podSet: PodSet): podSet is Placed => podSet.placement !== undefined;

/** The stall that changing the template from `before` to `after` runs into. Pass one pod set twice for the next update. */
export function stallOf(
  cluster: Cluster,
  workload: Workload,
  before: PodSet,
  after: PodSet,
  roles: NodeRoles,
): Stall | undefined {
  const { surge, replicas, mode } = after;
  if (!surge || !isPlaced(before) || !isPlaced(after) || before.replicas === 0 || replicas === 0) return undefined;
  const claim = after.claims.find((each) => wants(before.claims, each));
  if (!claim) return undefined;
  const preempts =
    before.spec.priorityClassName === after.spec.priorityClassName || after.placement.bypassesScheduler
      ? 'no'
      : evicts(priorityOf(after.spec, cluster), priorityOf(before.spec, cluster));
  if (preempts === 'yes') return undefined;

  const update = { cluster, workload, before, after, roles };
  if (cannotStart(update) && cluster.ledger.countPods(workload.key) === 0) return undefined;
  const maxUnavailable = mode === 'daemon' ? 0 : unavailableBudget(surge, replicas);
  if (maxUnavailable === undefined || (mode === 'daemon' && !scaled(surge.maxSurge, 1, Math.ceil))) return undefined;
  const outcome =
    mode === 'daemon'
      ? daemonStall(update, cluster.nodes)
      : deploymentStall(update, cluster.nodes, replicas - maxUnavailable);
  return (
    outcome && { ...outcome, claim, maxUnavailable, certain: outcome.certain && preempts === 'no' && !surge.paused }
  );
}

/**
 * Where the stored workload stands in an earlier rollout. `returning`: the update goes back to the template that
 * its pods still run, as `kubectl rollout undo` does. `stuck`: new pods are already waiting beside old ones.
 */
export function earlierRollout(
  cluster: Cluster,
  workload: Workload,
  before: PodSet,
  after: PodSet,
): 'returning' | 'stuck' | undefined {
  const { ledger } = cluster;
  const children = ledger.childrenOf(workload.key);
  if (after.mode === 'daemon') {
    return ledger.countPods(workload.key) > 0 && children.some(({ kindId }) => kindId === 'Pod') ? 'stuck' : undefined;
  }
  const active = children.filter(({ kindId, podSets }) => kindId === 'ReplicaSet.apps' && podSets[0]?.replicas);
  const runs = (podSet: PodSet) => (child: Workload) =>
    child.podSets.some(({ template }) => fingerprintOf(template) === fingerprintOf(podSet.template));
  const serving = active.filter(({ key }) => ledger.countPods(key) > 0);
  if (serving.length > 0 && serving.every(runs(after))) return 'returning';
  return active.length > 1 && !serving.every(runs(before)) ? 'stuck' : undefined;
}
