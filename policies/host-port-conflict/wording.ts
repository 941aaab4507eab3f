/** The message and the fix for a shortfall. */
import type { Context } from '../../src/engine/policy.js';
import type { Claim } from '../../src/kube/claims.js';
import { formatRef } from '../../src/kube/object.js';
import type { Obstacle } from '../../src/scheduling/host-ports/obstacle.js';
import { freePortAfter } from '../../src/scheduling/host-ports/free-port.js';
import type { Shortfall } from '../../src/scheduling/host-ports/shortfall.js';
import type { PodSet } from '../../src/kube/workloads/pod-set.js';
import { listAll, plural } from '../../src/text/words.js';
import { describeNodes } from '../pod-sets.js';

type Nodes = Shortfall['offline'];
type Obstacles = readonly (readonly [Obstacle, Nodes])[];

const NAMED = 2;
const MANY_PORTS = 100;

function caveatText({ caveat, offline }: Shortfall): string {
  switch (caveat) {
    case 'evicted':
      return "; this pod's higher priority will evict it";
    case 'priority':
      return '; this pod may evict it, as a PriorityClass is not known';
    case 'just-admitted':
      return '; that claim was admitted a moment ago and may not be stored';
    case 'passing':
      return '; that claim may not last';
    case 'offline':
      return `; it would fit with ${describeNodes(offline)}, now cordoned or not ready`;
    case 'takes-turns':
      return '; the pods will have to take turns';
    default:
      return '';
  }
}

/** `held by DaemonSet legacy/metrics on edge nodes a and b`, for the first few who are in the way. */
function describeObstacles(obstacles: Obstacles, { allEdge, isPartial }: Shortfall, { mayName }: Context): string {
  const byName = new Map<string, Nodes[]>();
  for (const [{ who, placed }, nodes] of obstacles) {
    const name = `${placed ? 'held' : 'claimed'} by ${mayName(who) ? formatRef(who) : 'a workload in another namespace'}`;
    const known = byName.get(name);
    if (known) known.push(nodes);
    else byName.set(name, [nodes]);
  }
  const phrases = [...byName.keys()]
    .sort()
    .slice(0, NAMED)
    .map((name) => {
      const groups = byName.get(name) ?? [];
      const nodes = groups.length === 1 ? (groups[0] ?? []) : groups.flat();
      return nodes.length > 0 ? `${name} on ${describeNodes(nodes, allEdge ? 'edge' : '')}` : name;
    });
  const others = byName.size > NAMED ? [`by ${plural(byName.size - NAMED, 'other')}`] : [];
  return listAll([...phrases, ...others]) + (isPartial ? ', at least' : '');
}

export function message(
  podSet: PodSet,
  claim: Claim,
  obstacles: Obstacles,
  shortfall: Shortfall,
  context: Context,
): string {
  const { replicas } = podSet;
  const { eligible, missing, allEdge } = shortfall;
  const tail = caveatText(shortfall);
  const held = describeObstacles(obstacles, shortfall, context);
  if (!eligible) return `${claim.id} is already ${held}, which selects the same nodes${tail}`;

  if (replicas === 1 && obstacles.every(([, nodes]) => nodes.length > 0))
    return `${claim.id} is already ${held}${tail}`;

  const fleet = describeNodes(eligible, allEdge ? 'edge' : '');
  if (replicas === 1) return `${claim.id} is already ${held}, leaving no room on ${fleet}${tail}`;
  const room = `${replicas} replicas each need ${claim.id} on a node of their own, but there is room for ${replicas - missing}`;
  return `${room} on ${fleet}${held === '' ? '' : `: it is ${held}`}${tail}`;
}

export function fix(
  podSet: PodSet,
  claim: Claim,
  obstacles: Obstacles,
  shortfall: Shortfall,
  context: Context,
): string {
  const { replicas, mode, spec, claims } = podSet;
  const { eligible, missing } = shortfall;
  const fewer = `run ${plural(replicas - missing, 'replica')}`;
  const [[first] = []] = obstacles;
  if (!first || (eligible && replicas > eligible.length)) {
    const more = `make ${plural(missing, 'more node')} eligible`;
    return `${missing < replicas ? `${fewer}, ` : ''}${more}, or use a Service in place of the host port`;
  }
  // One free port is no help to a pod that claims a whole range.
  const port = claims.length > MANY_PORTS ? undefined : freePortAfter(claim, claims, context.cluster.ledger);
  const where = context.cluster.nodes ? `free ${eligible?.length === 1 ? 'there' : 'on all of them'}` : 'not claimed';
  const another = `${spec.hostNetwork === true ? 'listen on another port' : 'use another hostPort'}${port ? ` (${port} is ${where})` : ''}`;
  if (mode !== 'daemon' && missing < replicas) return `${another}, or ${fewer}`;
  return `${another}, or ${context.mayName(first.who) ? `remove the other ${first.who.kind}` : 'choose other nodes'}`;
}
