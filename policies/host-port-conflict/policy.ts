import { definePolicy, type Context, type Finding } from '../../src/engine/policy.js';
import { fieldOf, repeatedClaims, wants } from '../../src/kube/claims.js';
import { POD } from '../../src/kube/kinds.js';
import { Contest } from '../../src/scheduling/host-ports/contest.js';
import { shortfallOf } from '../../src/scheduling/host-ports/shortfall.js';
import type { PodSet } from '../../src/kube/workloads/pod-set.js';
import { templateChanged } from '../../src/kube/workloads/template.js';
import type { WorkloadChange } from '../../src/kube/workloads/workload.js';
import { checkPodSets, FLEET_AND_CLAIMS } from '../pod-sets.js';
import { fix, message } from './wording.js';

/** Two containers of one pod. The API server refuses the Pod unless one of the two is a sidecar. */
function withinPod({ claims, replicas, specPath }: PodSet): Finding[] {
  return repeatedClaims(claims)
    .filter(({ first, second }) => replicas > 0 || (first.hostPort !== undefined && second.hostPort !== undefined))
    .map(({ first, second }) => ({
      severity: second.role === 'sidecar' ? 'warn' : 'deny',
      key: `repeated:${second.id}`,
      path: [...specPath, ...fieldOf(second)],
      message:
        first.container === second.container
          ? `container ${first.container} claims ${second.id} twice`
          : `containers ${first.container} and ${second.container} of one pod both claim ${second.id}`,
      fix: `give ${second.container} another port, or remove the entry that is not served`,
    }));
}

/** Pods that will find no node with their ports free: one finding for each port that someone else has. */
function acrossFleet(podSet: PodSet, { workload, previous }: WorkloadChange, context: Context): Finding[] {
  const { cluster, nodeRoles } = context;
  const before = previous?.podSets.find(({ specPath }) => specPath.join() === podSet.specPath.join());
  const update = before && ((): boolean => templateChanged(before.template, podSet.template));
  const shortfall = shortfallOf(new Contest(cluster, workload, podSet), nodeRoles, update);
  if (!shortfall) return [];

  const all = [...shortfall.obstacles];
  const ports = [...new Map(podSet.claims.map((claim) => [claim.id + claim.hostIP, claim])).values()].map((claim) => ({
    claim,
    obstacles: all.filter(([{ claims }]) => wants(claims, claim)),
  }));
  const isUnconfirmed = shortfall.caveat !== undefined && all.some(([{ doubt }]) => doubt === 'just-admitted');
  const contested = ports.filter(({ obstacles }) => obstacles.length > 0);
  return (contested.length > 0 ? contested : ports.slice(0, 1)).map(({ claim, obstacles }) => ({
    severity: shortfall.caveat ? 'warn' : 'deny',
    // Without the pods it is not known which of these nodes the workload already runs on.
    neverDeny: isUnconfirmed || (cluster.nodes !== undefined && !cluster.knows(POD)),
    key: obstacles.length > 0 ? `held:${claim.id}` : 'too-few-nodes',
    includes: 'too-few-nodes',
    magnitude: shortfall.missing,
    path: [...podSet.specPath, ...fieldOf(claim)],
    message: message(podSet, claim, obstacles, shortfall, context),
    fix: fix(podSet, claim, obstacles, shortfall, context),
  }));
}

export default definePolicy({
  id: 'host-port-conflict',
  summary: 'Pods that will find no node with their host port free',
  subject: 'workload',
  reads: FLEET_AND_CLAIMS,
  check: (change, context) =>
    checkPodSets(change.workload, context.cluster, (podSet) =>
      podSet.claims.length === 0 ? [] : [...withinPod(podSet), ...acrossFleet(podSet, change, context)],
    ),
});
