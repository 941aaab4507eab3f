import { clusterOf } from '../../src/engine/context.js';
import { definePolicy, type Context, type Finding } from '../../src/engine/policy.js';
import { POD, REPLICA_SET } from '../../src/kube/kinds.js';
import type { PodSet } from '../../src/kube/workloads/pod-set.js';
import { expandCopies } from '../../src/scheduling/copies.js';
import { predictShortfall } from '../../src/scheduling/host-ports/predict.js';
import { earlierRollout } from '../../src/scheduling/host-ports/rollout-history.js';
import { predictStall, type Stall } from '../../src/scheduling/host-ports/stall.js';
import type { JudgedPods } from '../../src/scheduling/judged.js';
import { READS_FLEET_AND_PORTS, type WorkloadChange } from '../../src/subjects/workload/subject.js';
import { changesTemplate, checkPodSets, describeNodes } from '../pod-sets.js';
import { stuckPods, withStuckPods } from '../stuck-pods.js';
import { failsOnItsNode } from './failing-pods.js';

function describe(
  when: string,
  { mode, replicas, surge, specPath }: PodSet,
  stall: Stall,
  verb = 'will stall',
): Omit<Finding, 'severity'> {
  const { claim, nodes, maxUnavailable } = stall;
  const where = nodes.length > 0 ? describeNodes(nodes) : 'each node';
  const common = { key: when, path: surge?.path ?? specPath };
  if (mode === 'daemon') {
    return {
      ...common,
      message: `${when} ${verb}: maxSurge starts the new pod beside the old one, which holds ${claim.id} on ${where}`,
      fix: 'set updateStrategy.rollingUpdate to maxSurge: 0 with maxUnavailable: 1',
    };
  }
  const budget = Math.max(1, replicas - nodes.length + 1);
  const stops = maxUnavailable === 0 ? 'none may stop' : `no more than ${maxUnavailable} may be unavailable`;
  return {
    ...common,
    message: `${when} ${verb}: old pods hold ${claim.id} on ${where}, no other eligible node has it free, and ${stops}`,
    fix: `set strategy.rollingUpdate to maxSurge: 0 with maxUnavailable: ${budget}, or strategy.type to Recreate`,
  };
}

/** A new or audited workload. One that does not fit as it is has a conflict to mend first. */
function nextUpdate(pods: JudgedPods, context: Context): Finding[] {
  const { nodeRoles } = context;
  const stall = predictStall(pods, pods, nodeRoles);
  if (!stall || predictShortfall(pods, nodeRoles)) return [];
  const finding: Finding = { severity: 'warn', ...describe('the next update', pods.podSet, stall) };
  const stuck = stuckPods(pods, context) ?? failsOnItsNode(pods, context);
  if (!stuck) return [finding];
  const { message } = describe('the rollout', pods.podSet, stall, 'is stuck');
  return [withStuckPods({ ...finding, key: 'the rollout', message }, stuck)];
}

function thisUpdate(before: JudgedPods, after: JudgedPods, change: WorkloadChange, context: Context): Finding[] {
  const { cluster, nodeRoles } = context;
  const stall = predictStall(before, after, nodeRoles);
  const changes = stall ? changesTemplate(before.podSet, after.podSet, change, context) : 'no';
  if (!stall || changes === 'no') return [];
  const earlier = earlierRollout(after.judged, before.podSet, after.podSet);
  if (earlier === 'returning') return [];
  if (changes === 'maybe') {
    const finding = describe('if it changes the pod template, this update', after.podSet, stall);
    return [{ ...finding, key: 'this update', severity: 'warn', neverDeny: true }];
  }
  // A rollout that is stuck already gets no worse. Without pods and ReplicaSets, a rollback cannot be recognised.
  const neverDeny = earlier === 'stuck' || !cluster.knows(POD) || !cluster.knows(REPLICA_SET);
  return [{ severity: stall.certain ? 'deny' : 'warn', neverDeny, ...describe('this update', after.podSet, stall) }];
}

export default definePolicy({
  id: 'host-port-rollout',
  summary: 'Rolling updates that can never proceed, because the old pods hold the host port',
  subject: 'workload',
  reads: READS_FLEET_AND_PORTS,
  check(change, context) {
    const { workload, previous } = change;
    if (!workload.podSets.some(({ surge, claims }) => surge && claims.length > 0)) return [];
    const oldPodSets = new Map(
      expandCopies(previous?.podSets ?? [], clusterOf(context)).map((each) => [each.id, each]),
    );
    return checkPodSets(workload, context, (podSet, judged) => {
      const after = judged.pods(podSet);
      if (!previous) return after ? nextUpdate(after, context) : [];
      const oldPodSet = oldPodSets.get(podSet.id);
      const before = oldPodSet && judged.pods(oldPodSet);
      return before && after ? thisUpdate(before, after, change, context) : [];
    });
  },
});
