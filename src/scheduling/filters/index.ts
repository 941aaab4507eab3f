import type { Workload } from '../../kube/workloads/workload.js';
import type { Cluster } from '../../state/cluster.js';
import { hostPorts } from '../host-ports/filter.js';
import { JudgedWorkload, type Filter } from '../judged.js';
import { nodeAffinity } from './node-affinity.js';
import { taints } from './taints.js';

/** Every constraint on where a pod can run that landfall models. */
export const FILTERS: readonly Filter[] = [nodeAffinity, taints, hostPorts];

export function judgeWorkload(workload: Workload, cluster: Cluster): JudgedWorkload {
  return new JudgedWorkload(workload, cluster, FILTERS);
}
