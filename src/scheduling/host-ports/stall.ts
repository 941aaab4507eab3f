/** Whether a rolling update stalls because the old pods hold a host port that the new pods need. */
import type { Claim } from '../../kube/claims.js';
import { selectsEdge, type NodeRoles } from '../../kube/node-roles.js';
import { matchesAny, type ClusterNode } from '../../kube/nodes.js';
import { pinOf, signatureOf } from '../../kube/placement.js';
import { anyIsCertain } from '../filters/filter.js';
import type { Fleet } from '../fleet.js';
import type { JudgedPods } from '../judged.js';
import { evicts, priorityOf } from '../priority.js';
import { unavailableBudget } from '../rollout.js';
import { hostPortStateOf } from './filter.js';
import { oldPodsCannotStart } from './rollout-history.js';
import type { Named } from './shortfall.js';
import { workloadTreeOf } from './workload-tree.js';

export interface Stall {
  /** A port that the old pods hold and the new pods want. */
  readonly claim: Claim;
  /** The nodes that the new pods could use if the old ones left. Empty when the fleet is not known. */
  readonly nodes: readonly Named[];
  /** How many pods the strategy lets be unavailable. */
  readonly maxUnavailable: number;
  /** It happens on edge nodes, in whatever order the controller stops pods, and nothing is about to give way. */
  readonly certain: boolean;
}

interface Update {
  readonly before: JudgedPods;
  readonly after: JudgedPods;
  readonly roles: NodeRoles;
}

type Outcome = Pick<Stall, 'nodes' | 'certain'> | undefined;

/** A surging DaemonSet starts the new pod beside the old one, so every node that has an old pod stalls. */
function daemonStall({ before, after, roles }: Update, fleet: Fleet | undefined): Outcome {
  if (!fleet) {
    const same =
      after.placement.terms.length > 0 &&
      !after.placement.certain &&
      signatureOf(before.placement) === signatureOf(after.placement);
    return same ? { nodes: [], certain: selectsEdge(after.placement.terms, roles) } : undefined;
  }
  const shared = after.eligibility.nodesIn(fleet).eligible.filter((node) => before.eligibility.admits(node));
  if (shared.length === 0) return undefined;
  return { nodes: shared, certain: shared.some((node) => matchesAny(node, roles.edge)) };
}

/** The nodes that have an old pod, and those that would take one. */
function nodesOfOldPods(before: JudgedPods, fleet: Fleet): { running: Set<string>; open: string[] } {
  const state = hostPortStateOf(before);
  const running = new Set<string>();
  const open: string[] = [];
  for (const node of fleet.select(before.placement.terms)) {
    if (state.hasOwnPodOn(node.name)) running.add(node.name);
    else if (before.eligibility.admits(node) && before.rejectionsOn(node).length === 0) open.push(node.name);
  }
  return { running, open };
}

/**
 * The controller stops an old pod only while more than `replicas - maxUnavailable` pods are available. So it goes on
 * exactly when the nodes that new pods can use, with old pods running elsewhere, come to more than that.
 */
function deploymentStall({ before, after, roles }: Update, fleet: Fleet | undefined, minAvailable: number): Outcome {
  if (!fleet) {
    const pin = pinOf(after.placement);
    if (pin === undefined || pin !== pinOf(before.placement) || minAvailable < 1) return undefined;
    return { nodes: [{ name: pin }], certain: selectsEdge(after.placement.terms, roles) };
  }
  const { eligible, possible } = after.eligibility.nodesIn(fleet);
  const usable = new Set<string>();
  for (const node of eligible) {
    if (after.rejectionsOn(node).length === 0 && usable.add(node.name).size > minAvailable) return undefined;
  }

  const { running, open } = nodesOfOldPods(before, fleet);
  const countUsable = (names: Iterable<string>): number => [...names].filter((name) => usable.has(name)).length;
  // The controller first scales the old ReplicaSet to the new count, which adds old pods.
  const existing = after.judged.derive(oldPodsCannotStart) ? before.podSet.replicas : running.size;
  const added = Math.min(Math.max(0, after.podSet.replicas - existing), open.length);
  if (countUsable(running) + Math.min(added, countUsable(open)) === 0) return undefined;

  // Old pods on other nodes keep the count up, and may happen to be stopped last.
  const elsewhere = running.size - countUsable(running) + Math.min(added, open.length - countUsable(open));
  const mayOpen = (node: ClusterNode): boolean =>
    !usable.has(node.name) && !running.has(node.name) && !anyIsCertain(after.rejectionsOn(node));
  const spare = elsewhere + [...eligible, ...possible].filter(mayOpen).length;
  const allEdge = eligible.every((node) => matchesAny(node, roles.edge));
  return {
    nodes: eligible.filter(({ name }) => usable.has(name)),
    certain: allEdge && usable.size + spare <= minAvailable,
  };
}

/** The stall that changing the template from `before` to `after` runs into. Pass one pod set twice for the next update. */
export function predictStall(before: JudgedPods, after: JudgedPods, roles: NodeRoles): Stall | undefined {
  const { judged, podSet } = after;
  const { cluster, workload, fleet } = judged;
  const maxUnavailable = unavailableBudget(podSet);
  if (maxUnavailable === undefined || before.podSet.replicas === 0 || podSet.replicas === 0) return undefined;
  const claim = podSet.claims.find((each) => before.podSet.hostPorts.blocks(each));
  if (!claim) return undefined;
  const preempts =
    before.podSet.priority.className === podSet.priority.className || after.placement.bypassesScheduler
      ? 'no'
      : evicts(priorityOf(podSet.priority, cluster), priorityOf(before.podSet.priority, cluster));
  if (preempts === 'yes') return undefined;
  if (judged.derive(oldPodsCannotStart) && workloadTreeOf(cluster).countPods(workload.key) === 0) return undefined;

  const update = { before, after, roles };
  const outcome =
    podSet.mode === 'daemon'
      ? daemonStall(update, fleet)
      : deploymentStall(update, fleet, podSet.replicas - maxUnavailable);
  const certain = outcome?.certain === true && preempts === 'no' && !after.placement.heldUpBy;
  return outcome && { nodes: outcome.nodes, claim, maxUnavailable, certain };
}
