/** The fields of a pod that decide where it can run. They are all that the state keeps of a pod spec. */
import type { Shape } from '../../text/shape.js';
import { asFields } from '../../text/value.js';
import { isExtendedResource } from '../placement.js';

function extendedLimits(resources: unknown): unknown {
  const limits = Object.entries(asFields(asFields(resources).limits)).filter(([name]) => isExtendedResource(name));
  return limits.length > 0 ? { limits: Object.fromEntries(limits) } : undefined;
}

const CONTAINER: Shape = {
  name: true,
  restartPolicy: true,
  resources: extendedLimits,
  ports: { containerPort: true, hostPort: true, protocol: true, hostIP: true },
};

export const POD_SPEC_SHAPE: Shape = {
  containers: CONTAINER,
  initContainers: CONTAINER,
  hostNetwork: true,
  nodeName: true,
  nodeSelector: true,
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: true } },
  tolerations: { key: true, operator: true, value: true, effect: true },
  runtimeClassName: true,
  schedulingGates: { name: true },
  schedulerName: (name) => (name === 'default-scheduler' ? undefined : name),
  priority: true,
  priorityClassName: true,
  preemptionPolicy: true,
};

export const TEMPLATE_SHAPE: Shape = { spec: POD_SPEC_SHAPE };
