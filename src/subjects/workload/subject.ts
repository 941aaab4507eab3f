import { WORKLOAD_KINDS } from '../../kube/kinds.js';
import { unplaced } from '../../kube/workloads/pod-set.js';
import { authorshipOf, trimWorkload, workloadIn, type Workload } from '../../kube/workloads/workload.js';
import { NODE_POOL_INDEX } from '../../scheduling/copies.js';
import { NODE_INDEX } from '../../scheduling/fleet.js';
import { PORT_INDEX } from '../../scheduling/host-ports/port-index.js';
import { NAMESPACE_SELECTOR_INDEX, RUNTIME_CLASS_INDEX } from '../../scheduling/pod-admission.js';
import { PRIORITY_CLASS_INDEX } from '../../scheduling/priority.js';
import { readsOf } from '../../state/indexes.js';
import type { Resource } from '../../state/resource.js';
import { WRITES_AND_AUDITS, type Subject } from '../subject.js';

export interface WorkloadChange {
  readonly workload: Workload;
  /** The stored version, on an update. */
  readonly previous: Workload | undefined;
  /** A patch that was not applied here may still change the pod template. */
  readonly awaitsPatch?: boolean | undefined;
}

/** What it takes to tell which nodes a pod is eligible for. */
const ELIGIBILITY = [NODE_INDEX, NODE_POOL_INDEX, RUNTIME_CLASS_INDEX, NAMESPACE_SELECTOR_INDEX];
/** What it takes to tell who else is on those nodes. */
const OCCUPANCY = [PRIORITY_CLASS_INDEX, PORT_INDEX];

/** The `reads` of a policy that asks only where pods can run. */
export const READS_FLEET = readsOf(...ELIGIBILITY);
/** The `reads` of a policy that also asks who holds host ports. */
export const READS_FLEET_AND_PORTS = readsOf(...ELIGIBILITY, ...OCCUPANCY);

function read(resource: Resource, isPatch: boolean | undefined): Workload | undefined {
  const whole = resource.derive(workloadIn);
  return whole && isPatch ? { ...whole, podSets: whole.podSets.map(unplaced) } : whole;
}

/** Anything that runs pods. */
export const workload: Subject<WorkloadChange> = {
  triggers: [
    { kinds: WORKLOAD_KINDS, operations: WRITES_AND_AUDITS },
    { kinds: WORKLOAD_KINDS.filter(({ scalable }) => scalable), operations: ['SCALE'] },
  ],
  indexes: [...ELIGIBILITY, ...OCCUPANCY],
  find({ resource, old, partial, written }) {
    const found = read(resource, partial);
    if (!found) return [];
    const previous = old === resource ? found : old && read(old, partial);
    return [{ workload: found, previous, awaitsPatch: written?.awaitsPatch }];
  },
  keepForUpdates(resource) {
    const found = authorshipOf(resource.object) === 'direct' ? resource.derive(workloadIn) : undefined;
    return found && trimWorkload(found, 'outline');
  },
};
