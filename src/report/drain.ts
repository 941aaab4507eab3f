/** The words for what a drain would do to one workload's pods. */
import { describeNodes } from '../../policies/pod-sets.js';
import type { Ruling } from '../engine/evaluate.js';
import type { Policy } from '../engine/policy.js';
import type { NodeRoles } from '../kube/node-roles.js';
import { matchesAny, type ClusterNode } from '../kube/nodes.js';
import { formatRef } from '../kube/object.js';
import { pinOf } from '../kube/placement.js';
import { cordoned, type Displaced } from '../scheduling/drain.js';
import type { Fleet } from '../scheduling/fleet.js';
import { READS_FLEET_AND_PORTS } from '../subjects/workload/subject.js';
import { listFew } from '../text/words.js';

/** Names the findings in a report, and says what must be read for them. It is no policy of the webhook. */
export const DRAIN_RULE: Policy = {
  id: 'node-drain',
  summary: 'Pods that find no other node when theirs is drained',
  subject: 'workload',
  reads: READS_FLEET_AND_PORTS,
  check: () => [],
};

interface Scene {
  readonly node: ClusterNode;
  readonly fleet: Fleet;
  readonly nodeRoles: NodeRoles;
}

/** As the scheduler counts them: `2 node(s) were unschedulable, 7 node(s) didn't match Pod's node affinity/selector`. */
function whyNoNode({ pods }: Displaced, { node, fleet }: Scene): string {
  const counts = new Map<string, number>();
  for (const each of fleet.all()) {
    const [first] = pods.eligibility.rejectionsOf(each === node ? cordoned(node) : each);
    if (first) counts.set(first.reason, (counts.get(first.reason) ?? 0) + 1);
  }
  return Array.from(counts, ([reason, count]) => `${count} ${reason}`)
    .sort()
    .join(', ');
}

function describe(displaced: Displaced, who: string, scene: Scene): Pick<Ruling, 'message' | 'fix'> {
  const { fate, pods, repelling, others, holders } = displaced;
  const { name } = scene.node;
  const ports = listFew([...new Set(pods.podSet.claims.map(({ id }) => id))]);
  const holding = listFew(holders.map(formatRef));
  if (fate === 'lost') {
    return {
      message: `draining ${name} deletes ${who} for good: it has no controller, so kubectl drain needs --force`,
      fix: 'run it from a Deployment, or create it again on another node',
    };
  }
  if (fate === 'returns') {
    const how = pods.placement.bypassesScheduler ? 'names the node in nodeName' : 'tolerates the cordon';
    return {
      message: `draining ${name} does not move ${who}: the replacement ${how} and fits nowhere else, so it comes back`,
      fix: `expect it to be down for as long as ${name} is, or let it run on another node`,
    };
  }
  const fix = `make another node eligible${others.length > 0 ? `, or free ${ports} on one that is` : ''}`;
  if (fate === 'preempts') {
    return { message: `draining ${name} makes ${who} preempt a pod of ${holding}, which holds ${ports}`, fix };
  }
  const causes = [
    ...(others.length > 0 ? [`${ports} is held by ${holding} on ${describeNodes(others)}`] : []),
    ...(repelling.length > 0 ? [`pod anti-affinity keeps it off ${describeNodes(repelling)}`] : []),
  ];
  const why =
    causes.length > 0
      ? `${causes.join(', ')}, and no other node is eligible`
      : `no other node is eligible (${whyNoNode(displaced, scene)})`;
  return { message: `draining ${name} strands ${who}: ${why}`, fix };
}

/** For pods of one workload that have the same fate. */
export function drainRuling(alike: readonly [Displaced, ...Displaced[]], scene: Scene): Ruling {
  const [first] = alike;
  const { fate, workload, pods, repelling, others } = first;
  const names = alike.flatMap(({ pod }) => pod ?? []);
  const who = names.length === 0 ? 'its pods' : `${names.length === 1 ? 'pod' : 'pods'} ${listFew(names)}`;
  // Off the edge an autoscaler may add a node, though never one with the name that a pod asks for.
  const isFixed =
    pinOf(pods.placement) !== undefined ||
    [scene.node, ...repelling, ...others].every((node) => matchesAny(node, scene.nodeRoles.edge));
  return {
    policy: DRAIN_RULE.id,
    severity: fate === 'stranded' && isFixed ? 'deny' : 'warn',
    key: fate,
    path: workload.podSets[0]?.specPath ?? [],
    ...describe(first, who, scene),
  };
}
