import { definePolicy } from '../../src/engine/policy.js';
import { READS_FLEET_AND_PORTS } from '../../src/subjects/workload/subject.js';
import { adoptedReplicaSet } from './adopted-replica-set.js';
import { waitingPod } from './waiting-pod.js';

export default definePolicy({
  id: 'host-port-leftovers',
  summary: 'Pods of an earlier template that hold or wait for a host port, and keep the new one from rolling out',
  subject: 'workload',
  reads: READS_FLEET_AND_PORTS,
  check: (change, context) => [...waitingPod(change, context), ...adoptedReplicaSet(change, context)],
});
