import { definePolicy, type Context, type Finding } from '../../src/engine/policy.js';
import { POD, REPLICA_SET } from '../../src/kube/kinds.js';
import { Contest } from '../../src/scheduling/host-ports/contest.js';
import { earlierRollout, stallOf, type Stall } from '../../src/scheduling/host-ports/rollout.js';
import { shortfallOf } from '../../src/scheduling/host-ports/shortfall.js';
import { expandCopies } from '../../src/kube/workloads/copies.js';
import type { PodSet } from '../../src/kube/workloads/pod-set.js';
import { templateChanged } from '../../src/kube/workloads/template.js';
import type { Workload } from '../../src/kube/workloads/workload.js';
import { checkPodSets, describeNodes, FLEET_AND_CLAIMS } from '../pod-sets.js';

function describe(when: string, { mode, replicas, surge, specPath }: PodSet, stall: Stall): Omit<Finding, 'severity'> {
  const { claim, nodes, maxUnavailable } = stall;
  const where = nodes.length > 0 ? describeNodes(nodes) : 'each node';
  const common = { key: when, path: surge?.path ?? specPath };
  if (mode === 'daemon') {
    return {
      ...common,
      message: `${when} will stall: maxSurge starts the new pod beside the old one, which holds ${claim.id} on ${where}`,
      fix: 'set updateStrategy.rollingUpdate to maxSurge: 0 with maxUnavailable: 1',
    };
  }
  const budget = Math.max(1, replicas - nodes.length + 1);
  const stops = maxUnavailable === 0 ? 'none may stop' : `no more than ${maxUnavailable} may be unavailable`;
  return {
    ...common,
    message: `${when} will stall: old pods hold ${claim.id} on ${where}, no other eligible node has it free, and ${stops}`,
    fix: `set strategy.rollingUpdate to maxSurge: 0 with maxUnavailable: ${budget}, or strategy.type to Recreate`,
  };
}

/** A new or audited workload. One that does not fit as it is has a conflict to mend first. */
function nextUpdate(workload: Workload, podSet: PodSet, { cluster, nodeRoles }: Context): Finding[] {
  const stall = stallOf(cluster, workload, podSet, podSet, nodeRoles);
  if (!stall || shortfallOf(new Contest(cluster, workload, podSet), nodeRoles)) return [];
  return [{ severity: 'warn', ...describe('the next update', podSet, stall) }];
}

function thisUpdate(
  workload: Workload,
  before: PodSet | undefined,
  after: PodSet,
  { cluster, nodeRoles }: Context,
): Finding[] {
  const stall = before && stallOf(cluster, workload, before, after, nodeRoles);
  if (!stall || !templateChanged(before.template, after.template)) return [];
  const earlier = earlierRollout(cluster, workload, before, after);
  if (earlier === 'returning') return [];
  // A rollout that is stuck already gets no worse. Without pods and ReplicaSets, a rollback cannot be recognised.
  const neverDeny = earlier === 'stuck' || !cluster.knows(POD) || !cluster.knows(REPLICA_SET);
  return [{ severity: stall.certain ? 'deny' : 'warn', neverDeny, ...describe('this update', after, stall) }];
}

export default definePolicy({
  id: 'host-port-rollout',
  summary: 'Rolling updates that can never proceed, because the old pods hold the host port',
  subject: 'workload',
  reads: FLEET_AND_CLAIMS,
  check({ workload, previous }, context) {
    if (!workload.podSets.some(({ surge, claims }) => surge && claims.length > 0)) return [];
    const { cluster } = context;
    if (!previous) return checkPodSets(workload, cluster, (podSet) => nextUpdate(workload, podSet, context));
    const before = new Map(expandCopies(previous.podSets, cluster).map((podSet) => [podSet.id, podSet]));
    return checkPodSets(workload, cluster, (podSet) => thisUpdate(workload, before.get(podSet.id), podSet, context));
  },
});
