/** A pod set against a fleet that is known. */
import type { NodeRoles } from '../../kube/node-roles.js';
import type { ClusterNode, Nodes } from '../../kube/nodes.js';
import { eligibility, type Placement } from '../../kube/placement.js';
import type { Contest } from './contest.js';
import { doubtAmong, isFirm, type Obstacle } from './obstacle.js';
import { squeeze } from './rivalry.js';
import type { Caveat, ReplacesPods, Shortfall } from './shortfall.js';

/** A message names two obstacles, so a new daemon that is already denied need not weigh thousands. */
const ENOUGH_OBSTACLES = 20;

/** The nodes on which the workload has a pod that it will keep, or will replace in place. */
function keptNodes(contest: Contest, eligible: readonly ClusterNode[], update: ReplacesPods | undefined): Set<string> {
  const { cluster, podSet, workload } = contest;
  const pods = cluster.ledger.podsOf(workload.key);
  if (pods.every((group) => group.size === 0)) return new Set();
  const isReplaced = update?.() ?? false;
  // A pod that is not replaced stays where it is, even on a node that would no longer take it.
  const staysAnywhere = !isReplaced && podSet.mode !== 'daemon' && workload.podSets.every((each) => each === podSet);
  const names = staysAnywhere
    ? pods.flatMap((group) => Array.from(group, ({ node }) => node))
    : eligible.map(({ name }) => name);
  return new Set(
    names.filter((name) => contest.hasOwnPodOn(name) && (!isReplaced || contest.holdersOn(name).length === 0)),
  );
}

interface Survey {
  readonly free: ClusterNode[];
  /** Whatever is in the way on these may give way. */
  readonly doubtful: ClusterNode[];
  readonly obstacles: Map<Obstacle, ClusterNode[]>;
  blocked: number;
  isHeldOnEdge: boolean;
  isPartial: boolean;
}

function survey(
  contest: Contest,
  open: readonly ClusterNode[],
  edge: ReadonlySet<ClusterNode>,
  mayStop: boolean,
): Survey {
  const result: Survey = {
    free: [],
    doubtful: [],
    obstacles: new Map(),
    blocked: 0,
    isHeldOnEdge: false,
    isPartial: false,
  };
  for (const node of open) {
    if (mayStop && result.isHeldOnEdge && result.obstacles.size >= ENOUGH_OBSTACLES)
      return { ...result, isPartial: true };
    const found = contest.obstaclesOn(node);
    if (found.length === 0) {
      result.free.push(node);
      continue;
    }
    result.blocked++;
    if (!isFirm(found)) result.doubtful.push(node);
    else result.isHeldOnEdge ||= edge.has(node);
    for (const obstacle of found) {
      const held = result.obstacles.get(obstacle);
      if (held) held.push(node);
      else result.obstacles.set(obstacle, [node]);
    }
  }
  return result;
}

export function fleetShortfall(
  contest: Contest,
  placement: Placement,
  nodes: Nodes,
  roles: NodeRoles,
  update: ReplacesPods | undefined,
): Shortfall | undefined {
  const { mode, replicas } = contest.podSet;
  const { eligible, offline } = eligibility(placement, nodes);
  const kept = keptNodes(contest, eligible, update);
  const open = kept.size > 0 ? eligible.filter(({ name }) => !kept.has(name)) : eligible;
  const pods = mode === 'daemon' ? open.length : replicas - kept.size;
  if (eligible.length === 0 || pods <= 0) return undefined;

  const edge = nodes.withRole(roles.edge);
  const isEdge = (node: ClusterNode): boolean => edge.has(node);
  // An update is compared with the old object by how many pods are missing, so it needs the full count.
  const { free, doubtful, obstacles, blocked, isHeldOnEdge, isPartial } = survey(
    contest,
    open,
    edge,
    mode === 'daemon' && !update,
  );
  const allEdge = edge.size === nodes.size || eligible.every(isEdge);
  const found = (missing: number, caveat?: Caveat): Shortfall => ({
    missing,
    eligible,
    offline,
    allEdge,
    obstacles,
    isPartial,
    caveat,
  });
  if (mode === 'daemon' && isHeldOnEdge) return found(blocked);

  const { missing, rivals } = squeeze({ pods, nodes: free }, contest, nodes, {
    counts: () => true,
    useOffline: false,
    kept,
  });
  if (missing === 0) return undefined;
  for (const rival of rivals) obstacles.set(rival, []);

  /** Whether pods are still missing once everything that might give way has. Rivals off the edge may get new nodes. */
  const persists = (usable: readonly ClusterNode[], wanted: number, useOffline: boolean): boolean => {
    const counts = (rival: Obstacle, its: readonly ClusterNode[]): boolean => !rival.doubt && its.every(isEdge);
    return squeeze({ pods: wanted, nodes: usable }, contest, nodes, { counts, useOffline, kept }).missing > 0;
  };
  const usable = [...free, ...doubtful];
  const doubt = doubtAmong(obstacles.keys()) ?? 'not-edge';
  if (mode === 'daemon') {
    const onEdge = usable.filter(isEdge);
    return found(missing, persists(onEdge, onEdge.length, true) ? undefined : doubt);
  }
  if (!persists(usable, pods, false)) return found(missing, doubt);
  const returning = offline.filter((node) => !kept.has(node.name) && !isFirm(contest.obstaclesOn(node)));
  if (!persists([...usable, ...returning], pods, true)) return found(missing, 'offline');
  if (!allEdge) return found(missing, 'not-edge');
  // A Job whose pods cannot all run at once still finishes, if the scheduler queues them.
  const takesTurns = mode !== 'service' && !placement.bypassesScheduler && missing < replicas;
  return found(missing, takesTurns ? 'takes-turns' : undefined);
}
